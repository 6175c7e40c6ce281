- name: Upload the reports
  if: ${{ !cancelled() }}
  uses: %%upload%%
  with:
    name: results-attempt-${{ github.run_attempt }}
    path: %%reports%%
    if-no-files-found: error
%%recall%%
- name: Fetch earlier attempts
  if: ${{ !cancelled() }}
  # A first attempt can do without them. A re-run must not forget a red.
  continue-on-error: ${{ github.run_attempt == 1 }}
  %%fetch%%
- name: Gate
  if: ${{ !cancelled() }}
  env:
    REPORTS: %%reports%%
    RUNNER_EXIT: ${{ steps.run.outputs.status }}
  run: |
    arguments=("$REPORTS" --runner-exit "${RUNNER_EXIT:-2}"%%profile%%)
    shopt -s nullglob
    for attempt in flaketui-pulled/build/*results-*; do
      [[ ${attempt%.zip} == *-attempt-$GITHUB_RUN_ATTEMPT ]] || arguments+=("$attempt")
    done
    # A pull request is checked out as a merge, whose first parent is its base.
    if [[ $GITHUB_EVENT_NAME == pull_request ]]; then arguments+=(--base HEAD^); fi
    flaketui gate "${arguments[@]}"
    # The tests' step has excused the quarantine already, so any exit left has another cause.
    [[ $RUNNER_EXIT == 0 ]] || { echo "::error::The tests exited $RUNNER_EXIT. See their step."; exit 1; }
%%remember%%
