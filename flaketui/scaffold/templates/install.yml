- uses: actions/setup-python@v6
  with:
    python-version: "%%python%%"
- name: Install flaketui
  run: python -m pip install "flaketui @ ${FLAKETUI_SOURCE:?Set it at the top of this workflow}"
