"""Edits to the policy and the baseline, which are staged, previewed and then written."""
