"""Trials that are alike, put together."""
