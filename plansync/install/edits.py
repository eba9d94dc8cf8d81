"""Changing a user's text file in place, and keeping count of what changed."""

import os
from collections.abc import Callable

from plansync.errors import Busy, Note
from plansync.storage import files
from plansync.text import decode


class Edits:
    def __init__(self, root: str) -> None:
        self.root = root
        self.changed: list[str] = []
        self.warnings: list[Note] = []

    def shown(self, path: str) -> str:
        return path.removeprefix(self.root + os.sep).replace(os.sep, "/")

    def edit(self, path: str, change: Callable[[str], str]) -> None:
        """A file that does not exist reads as empty, and one that ends up empty is removed."""
        path = os.path.join(self.root, path)
        before = files.read(path)
        text, encoding = decode(before or b"", self.shown(path))
        if (after := change(text)) == text:
            return
        if not after and not os.path.islink(path):
            files.remove(os.path.dirname(path), [os.path.basename(path)])
        else:
            try:
                files.write(path, encoding.encode(after), os.path.dirname(path), before)
            except files.Changed:
                raise Busy(f"{self.shown(path)} changed meanwhile. Run this again.") from None
        self.changed.append(self.shown(path))

    def warn(self, code: str, message: str, fix: str | None = None) -> None:
        self.warnings.append(Note(code, message, fix=fix))
