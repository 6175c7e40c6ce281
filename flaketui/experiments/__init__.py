"""Deciding which trials to run next, and running them."""
