# Re-running all jobs can delete the earlier attempts' artifacts, so a red job caches them.
- name: Recall earlier attempts
  if: ${{ !cancelled() && github.run_attempt > 1 }}
  uses: actions/cache/restore@v5
  with:
    path: %%fetched%%
    key: flaketui-attempts-${{ github.run_id }}-${{ github.run_attempt }}
    restore-keys: flaketui-attempts-${{ github.run_id }}-
