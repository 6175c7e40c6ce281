"""Puts verdicts and rulings into words. Each of `formats` renders the model in `view`."""
