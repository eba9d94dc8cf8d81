"""Merging plans and derived files, for the merge driver and for `sync`."""

# Not 1. Python exits with that when it cannot start plansync, and then git's own merge takes over.
CONFLICT_EXIT_CODE = 9
