"""Making trials: the executors, the child process that runs the user's code, and the records."""
