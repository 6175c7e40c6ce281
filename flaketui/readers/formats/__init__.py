"""One module for each results format."""
