"""Models that grade outputs."""
