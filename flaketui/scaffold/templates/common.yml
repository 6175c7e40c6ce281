permissions:
  actions: read # to fetch the reports of earlier attempts
  contents: read

defaults:
  run:
    shell: bash

env:
  # Where flaketui is installed from: git+https://HOST/OWNER/flaketui@COMMIT, or a wheel's URL.
  # Keep it here: a pull request from a fork cannot read the repository's variables.
  FLAKETUI_SOURCE: %%source%%
