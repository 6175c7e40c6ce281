"""Files that hold the same trials, or that continue one another."""
