"""The files that frameworks keep beside their plans, as the frameworks' modules see them."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

from plansync import frameworks
from plansync.errors import InvalidInput, Note
from plansync.frameworks.framework import Field, Files, file_name_of, folder_of
from plansync.git.branches import branch_of
from plansync.plans.model import Plan
from plansync.schedule.folders import Folders
from plansync.storage import files
from plansync.storage.layout import Layout
from plansync.text import decode

T = TypeVar("T")

UNREADABLE_COMPANION = "unreadable-companion"
_MAX_BYTES = 10 * 1024 * 1024


class ProjectFiles:
    """See `frameworks.framework.Files`. A plan is read from `plans`, and not from the disk."""

    def __init__(self, layout: Layout, folders: Folders, plans: Mapping[str, Plan]) -> None:
        self._layout = layout
        self._folders = folders
        self._plans = plans
        self._made: dict[tuple[object, str], Any] = {}
        self.data: dict[str, bytes] = {}  # Of the files that were read, by path.
        self.problems: dict[str, str] = {}  # By path.

    @cached_property
    def branch(self) -> str | None:
        return branch_of(self._layout.root)

    def names(self, folder: str) -> list[str]:
        return [entry.name for entry in self._folders.entries(folder)]

    def text(self, path: str) -> str | None:
        return self.once(self._read, path)

    def fields(self, path: str) -> dict[str, list[Field]]:
        return self.once(_fields_in, path)

    def once(self, read: Callable[[str, Files], T], path: str) -> T:
        if (read, path) not in self._made:
            self._made[read, path] = read(path, self)
        made: T = self._made[read, path]
        return made

    def warn(self, path: str, problem: str) -> None:
        self.problems.setdefault(path, problem)

    @property
    def warnings(self) -> list[Note]:
        return [
            Note(UNREADABLE_COMPANION, f"{path} was not understood: {problem}.", fix="Mend it.")
            for path, problem in self.problems.items()
        ]

    def forget(self, path: str) -> None:
        """Take in a change to a file."""
        self._made = {key: made for key, made in self._made.items() if key[1] != path}
        self._folders.forget(folder_of(path))

    def _read(self, path: str, _: Files) -> str | None:
        if file_name_of(path) not in self.names(folder_of(path)):
            return None
        try:
            self.data[path] = self._data_of(path)
            return decode(self.data[path], "it").text
        except InvalidInput as error:
            self.warn(path, str(error).rstrip("."))
        except OSError as error:
            self.warn(path, f"it cannot be read ({error.strerror})")
        return None

    def _data_of(self, path: str) -> bytes:
        if path in self._plans:
            return self._plans[path].data
        if self._folders.passes_a_link(path) and not self._layout.is_inside(path):
            raise InvalidInput("it links outside the project")
        data = files.read(self._layout.absolute(path), _MAX_BYTES)
        if data is None:
            raise InvalidInput("it is no file")
        if len(data) > _MAX_BYTES:
            raise InvalidInput("it is larger than 10 MiB")
        return data


def _fields_in(path: str, project_files: Files) -> dict[str, list[Field]]:
    return frameworks.fields_in(path, project_files.text(path) or "")
