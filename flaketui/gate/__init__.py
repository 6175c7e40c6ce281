"""Verdicts and a policy to a ruling. Every way in calls `gate.ruling.evaluate`."""
