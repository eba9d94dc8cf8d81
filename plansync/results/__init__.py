"""Executor input: bytes in, checked values out."""
