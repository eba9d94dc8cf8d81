"""Merging plans and derived files, for the merge driver and for `sync`."""
