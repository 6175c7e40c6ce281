"""The right side of the main screen: one module for each tab, behind `tab.Tab`."""
