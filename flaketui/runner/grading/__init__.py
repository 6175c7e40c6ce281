"""Turning a provider's reply into a trial: its checks, scores and evidence."""
