"""Puts verdicts and rulings into words. `report.Report` is the view that each format renders."""
