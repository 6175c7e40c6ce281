- name: Fetch the default branch's history
  continue-on-error: true # flaketui goes on without it, and says so
  run: flaketui history sync --read-only
