"""Why cases fail: each one's cause, and what its failures have in common."""
