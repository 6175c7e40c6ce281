"""A suite file: its settings, cases and checks."""
