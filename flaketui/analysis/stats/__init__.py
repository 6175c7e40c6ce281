"""Counts, confidence intervals and significance tests."""
