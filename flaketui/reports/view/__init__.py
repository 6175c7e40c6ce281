"""The view model: what a report says, whichever format renders it."""
