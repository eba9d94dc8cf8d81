"""Bounded YAML reading that keeps text as typed, and writing that every YAML reader agrees on."""

from plansync.yamlio.reading import MAX_DEPTH, MAX_VALUES, duplicate_key, read, too_deep, too_many
from plansync.yamlio.values import Bare, Path, Tree, is_null, typed
from plansync.yamlio.writing import long_field, write

__all__ = [
    "MAX_DEPTH",
    "MAX_VALUES",
    "Bare",
    "Path",
    "Tree",
    "duplicate_key",
    "is_null",
    "long_field",
    "read",
    "too_deep",
    "too_many",
    "typed",
    "write",
]
