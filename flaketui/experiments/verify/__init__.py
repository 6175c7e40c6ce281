"""Testing a fix: enough straight passes, under the conditions that made the case fail."""
