"""Fetching the reports of GitHub Actions runs, for `flaketui pull`."""
