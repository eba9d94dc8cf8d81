"""Where a project's files are. Paths in records and receipts are relative, with forward slashes."""

import os
from typing import Any

from plansync.config import Config
from plansync.storage import files

GSD_STATE = ".planning/STATE.md"
LOCK, JOURNAL, QUEUE, FALLBACK = (
    f".plansync/{name}" for name in ("lock", "journal", "queue", "fallback")
)


class Layout:
    def __init__(self, root: str, config: Config) -> None:
        self.root, self.logs, self._state_file = root, config.logs_dir, config.state_file
        self.private = self.absolute(".plansync")
        self.scratch = f"{self.private}/tmp"
        self.executions = f"{self.logs}/executions"

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    @property
    def state_file(self) -> str:
        return self._state_file or (
            GSD_STATE if os.path.exists(self.absolute(GSD_STATE)) else "STATE.md"
        )

    def day(self, day: str) -> str:
        return f"{self.executions}/{day}"

    def summary(self, day: str) -> str:
        return f"{self.logs}/summary/daily-{day}.json"

    def archive(self, day: str) -> str:
        return f"{self.logs}/archive/{day}.tar.gz"

    def fallback(self, path: str) -> str:
        """Where a file meant for the log folder waits while that folder cannot be written."""
        return FALLBACK + path.removeprefix(self.logs)

    def prepare(self) -> None:
        """Create `.plansync`, hidden from git."""
        ignore = f"{self.private}/.gitignore"
        if not os.path.exists(ignore):
            files.write(ignore, b"*\n", self.scratch)

    def read(self, path: str) -> bytes | None:
        return files.read(self.absolute(path))

    def names(self, folder: str) -> list[str]:
        return files.names(self.absolute(folder))

    def write(self, path: str, data: bytes, expected: bytes | None | Any = ...) -> None:
        self.prepare()
        files.write(self.absolute(path), data, self.scratch, expected)
