env:
  GH_TOKEN: ${{ github.token }}
run: flaketui pull "$GITHUB_RUN_ID" --artifact 'results-*' --history 20 --into flaketui-pulled
