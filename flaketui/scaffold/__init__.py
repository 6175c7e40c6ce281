"""What `flaketui init` writes: a policy, a GitHub workflow and perhaps a starter suite."""
