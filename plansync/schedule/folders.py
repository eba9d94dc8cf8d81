"""Listing a project's folders, each only once."""

import os

from plansync.plans.discover import Entry
from plansync.storage.layout import Layout


class Folders:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._entries: dict[str, list[Entry]] = {}
        self._links: set[str] = set()

    def entries(self, folder: str) -> list[Entry]:
        if folder not in self._entries:
            self._entries[folder] = self._scan(folder)
        return self._entries[folder]

    def forget(self, folder: str) -> None:
        self._entries.pop(folder, None)

    def passes_a_link(self, path: str) -> bool:
        """Whether a path that was found in these listings is a link, or leads through one."""
        return any(f"{path}/".startswith(f"{link}/") for link in self._links)

    def _scan(self, folder: str) -> list[Entry]:
        try:
            with os.scandir(self._layout.absolute(folder)) as scanning:
                listing = list(scanning)
        except OSError:
            return []
        self._links.update(folder + entry.name for entry in listing if entry.is_symlink())
        usual = [entry for entry in listing if not _is_special(entry)]
        return [Entry(entry.name, entry.is_dir(follow_symlinks=False)) for entry in usual]


def _is_special(entry: os.DirEntry[str]) -> bool:
    """A named pipe or a device, which is no plan whatever its name."""
    is_usual = entry.is_symlink() or entry.is_dir() or entry.is_file()
    return not is_usual
