env:
  GH_TOKEN: ${{ github.token }}
run: flaketui pull "$GITHUB_RUN_ID" --artifact 'results-*' --into flaketui-pulled
