- uses: actions/checkout@v6
  with:
    fetch-depth: 0 # the audit reads who changed the policy
%%install%%
- name: Fetch this build and those before it
  id: pull
  %%fetch%%
- name: Audit the quarantine
  if: ${{ !cancelled() }}
  run: |
    arguments=(--out flaketui-review/audit.md --json flaketui-review/audit.json)
    if [[ -d flaketui-pulled ]]; then arguments+=(--from flaketui-pulled); fi
    flaketui quarantine audit "${arguments[@]}"
