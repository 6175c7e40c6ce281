"""Recording an agent's tool calls, and answering them from the recordings."""
