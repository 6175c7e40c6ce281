"""The formats that a report is rendered in."""
