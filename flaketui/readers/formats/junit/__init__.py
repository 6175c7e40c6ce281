"""JUnit XML, with one module for each dialect."""
