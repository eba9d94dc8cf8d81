"""Locks, durable files and caches. Knows bytes only."""
