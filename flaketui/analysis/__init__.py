"""Turns results into verdicts. Nothing here reads a file or the clock."""
