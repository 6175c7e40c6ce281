- uses: actions/checkout@v6
  with:
    fetch-depth: 0 # the audit reads who changed the policy
%%install%%
%%sync%%
- name: Fetch this build
  id: pull
  %%fetch%%
- name: Audit the quarantine
  if: ${{ !cancelled() }}
  run: |
    arguments=(--out flaketui-review/audit.md --json flaketui-review/audit.json)
    if [[ -d flaketui-pulled ]]; then arguments+=(--from flaketui-pulled); fi
    flaketui quarantine audit "${arguments[@]}"
- name: Sum up what flakiness costs
  if: ${{ !cancelled() }}
  run: |
    flaketui health --out flaketui-review/health.md
    cat flaketui-review/health.md >> "$GITHUB_STEP_SUMMARY"
