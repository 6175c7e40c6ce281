name: flaketui

on:
  pull_request:
  schedule:
    - cron: "17 3 * * 0,2-6" # nightly
    - cron: "17 3 * * 1" # nightly, with the weekly review
  workflow_dispatch: # the same as Monday's, at once

%%common%%

jobs:
  # The hard assertions and the smoke set, with slack.
  pull-request:
    if: ${{ github.event_name == 'pull_request' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2 # for --base
      %%install%%
      # With a Python provider, install your project here and in the nightly job.
      - name: Recall trials for --reuse
        if: ${{ github.run_attempt == 1 }} # a re-run is for fresh trials
        uses: actions/cache/restore@v5
        with:
          %%reuse%%
          restore-keys: flaketui-trials-
      %%sync%%
      - name: Run the smoke set
        id: run
        %%keys%%
        # --gate reruns quarantined cases to test their floors. The gate below decides.
        run: |
          status=0
          GITHUB_STEP_SUMMARY='' flaketui run evals/suite.toml --gate --profile pr --reuse \
            --results "flaketui-results/$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT.jsonl" || status=$?
          if [[ $status == [13] ]]; then status=0; fi
          echo "status=$status" >> "$GITHUB_OUTPUT"
      - name: Keep trials for --reuse
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v5
        with:
          %%reuse%%
      %%gate%%

  # The full set, with fresh trials.
  nightly:
    if: ${{ github.event_name != 'pull_request' }}
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v6
      %%install%%
      - name: Run one shard
        %%keys%%
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
        # Exits 1 and 3 are for the gate to rule on, once it has every shard.
        run: |
          flaketui run evals/suite.toml --profile nightly --shard "$SHARD" \
            --results flaketui-results/trials.jsonl || [[ $? == [13] ]]
      - name: Upload the reports
        if: ${{ !cancelled() }}
        uses: %%upload%%
        with:
          name: results-${{ matrix.shard }}-of-${{ strategy.job-total }}-attempt-${{ github.run_attempt }}
          path: flaketui-results/
          if-no-files-found: error

  nightly-gate:
    needs: nightly
    if: ${{ !cancelled() && github.event_name != 'pull_request' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      %%install%%
      %%sync%%
      %%recall%%
      - name: Fetch every shard and attempt
        %%fetch%%
      - name: Gate
        run: flaketui gate flaketui-pulled/build --profile nightly
      %%remember%%

  history:
    needs: nightly
    %%store%%

  weekly:
    needs: [nightly, history]
    if: ${{ !cancelled() && (github.event.schedule == '17 3 * * 1' || github.event_name == 'workflow_dispatch') }}
    runs-on: ubuntu-latest
    steps:
      %%review%%
      - name: Propose a fresh baseline
        if: ${{ !cancelled() && steps.pull.outcome == 'success' }}
        # It refuses a significant drop. To adopt it, commit the uploaded file in a pull request.
        run: |
          flaketui baseline accept flaketui-pulled/build
          mkdir -p flaketui-review
          cp flaketui-baseline.json flaketui-review/
      - name: Measure the judge against the labels
        if: ${{ !cancelled() && hashFiles('evals/labels.jsonl') != '' }}
        run: flaketui judge calibrate evals/labels.jsonl --json flaketui-review/judge.json
      %%upload-review%%
