- name: Upload what is to be reviewed
  if: ${{ !cancelled() }}
  uses: actions/upload-artifact@v6
  with:
    name: review-attempt-${{ github.run_attempt }}
    path: flaketui-review/
