"""A number that changes with the code that fills the caches, so that none outlives that code."""

import os
import zlib
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder

import plansync
from plansync.storage import files

# The packages that decide what a cache holds, besides the top-level modules. Reading the others
# would only slow every start.
READING_PACKAGES = ("config", "frameworks", "history", "plans", "results", "scrub", "yamlio")
_LARGEST_MODULE_BYTES = 64 * 1024


@cache
def code_version() -> int:
    checksum = zlib.crc32(plansync.__version__.encode())
    for path in source_files():
        checksum = zlib.crc32(_source_in(path), checksum)
    return checksum


def source_files() -> Iterator[str]:
    package = os.path.dirname(plansync.__file__)
    yield from _modules_in(package)
    for name in READING_PACKAGES:
        for folder, subfolders, _ in os.walk(os.path.join(package, name)):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
            yield from _modules_in(folder)
    # This file holds the markdown parser's version number. Importing it would be slow.
    parser = PathFinder.find_spec("markdown_it")
    if parser and parser.origin:
        yield parser.origin


def _source_in(path: str) -> bytes:
    """For a hundred small files, this takes a third of the time that `files.read` does."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, _LARGEST_MODULE_BYTES)
    finally:
        os.close(descriptor)


def _modules_in(folder: str) -> list[str]:
    return [os.path.join(folder, name) for name in files.names(folder) if name.endswith(".py")]
