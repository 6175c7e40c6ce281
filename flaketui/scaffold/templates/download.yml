# On Enterprise Server the API lists a run's artifacts only once it has ended.
uses: actions/download-artifact@v3.1.0
with:
  path: flaketui-pulled/build
