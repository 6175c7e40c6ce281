"""How two versions differ: a build and its baseline, or the columns of a matrix."""
