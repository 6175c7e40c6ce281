if: ${{ !cancelled() && github.event_name != 'pull_request' && (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch) }}
runs-on: ubuntu-latest
# Only this job may write, and it runs none of the project's code.
permissions:
  actions: read
  contents: write # to push refs/flaketui/history
steps:
  - uses: actions/checkout@v6
  %%install%%
  - name: Fetch every report of this build
    %%fetch%%
  - name: Add it to the history
    run: |
      flaketui history add flaketui-pulled/build --build "$GITHUB_RUN_ID"
      flaketui history sync
