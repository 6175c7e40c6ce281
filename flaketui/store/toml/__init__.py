"""Checking TOML files, and editing them without disturbing what people wrote."""
