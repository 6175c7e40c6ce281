"""Experiments that explain a failure: whose it is, what triggers it, and how to repeat it."""
