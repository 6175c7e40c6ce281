permissions:
  actions: read # to fetch the reports of earlier attempts and builds
  contents: read

defaults:
  run:
    shell: bash

env:
  # Where flaketui is installed from: git+https://HOST/OWNER/flaketui@COMMIT, or a wheel's URL.
  FLAKETUI_SOURCE: %%source%%
