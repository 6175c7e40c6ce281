"""Whatever answers a prompt: the interface is in `base`, and the list of them in `registry`."""
