path: |
  ~/.local/share/flaketui
  flaketui-results
key: flaketui-trials-${{ github.run_id }}-${{ github.run_attempt }}
