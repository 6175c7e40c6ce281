"""The child process that runs the user's code, and both ends of the talk with it."""
