"""Finding and opening files, and saying what to do about those that no reader takes."""
