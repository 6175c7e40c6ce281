- name: Remember this attempt
  if: ${{ failure() }}
  uses: actions/cache/save@v5
  with:
    path: %%fetched%%
    key: flaketui-attempts-${{ github.run_id }}-${{ github.run_attempt }}
