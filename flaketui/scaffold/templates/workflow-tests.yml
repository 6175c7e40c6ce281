name: flaketui

on:
  pull_request:
  push:
    branches: [%%branch%%] # its builds are the history
  schedule:
    - cron: "17 3 * * 1" # the weekly review
  workflow_dispatch:

%%common%%

jobs:
  tests:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # for --base
      %%install%%
      %%setup%%
      %%sync%%
      - name: Run the tests
        id: run
        # This retries quarantined tests to test their floors. The gate decides, and it is given
        # the exit code, so that a crash is not green.
        run: |
          mkdir -p flaketui-results
          status=0
          %%command%%
          echo "status=$status" >> "$GITHUB_OUTPUT"
      %%gate%%

  history:
    needs: tests
    %%store%%

  review:
    needs: [tests, history]
    if: ${{ !cancelled() && (github.event_name == 'schedule' || github.event_name == 'workflow_dispatch') }}
    runs-on: ubuntu-latest
    steps:
      %%review%%
      %%upload-review%%
