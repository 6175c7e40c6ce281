"""Giving each case an id that is its own, and the same in every run."""
