"""What each command prints besides a report, with the parts that the console shares."""
