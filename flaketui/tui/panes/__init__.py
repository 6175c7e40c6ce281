"""The left side of the main screen: the lists of cases and of quarantine entries."""
