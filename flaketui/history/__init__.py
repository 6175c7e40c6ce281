"""Stored builds: kept in SQLite on each machine, and shared through a git ref."""
