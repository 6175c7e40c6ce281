- name: Upload what is to be reviewed
  if: ${{ !cancelled() }}
  uses: %%upload%%
  with:
    name: review-attempt-${{ github.run_attempt }}
    path: flaketui-review/
