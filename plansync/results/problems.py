"""Collecting everything that is wrong with a document, so that it can be reported at once."""

from plansync.errors import Note
from plansync.scrub import Scrubber
from plansync.text import one_line
from plansync.yamlio import Path, Tree, duplicate_key

MAX_REPORTED = 50
_LONGEST_FIELD_NAME = 80
_LONGEST_QUOTATION = 60


class Problems:
    """The errors and warnings of one document.

    In a message, `{field}` stands for the field's dotted name, such as `metadata.attempt`.
    """

    def __init__(self, tree: Tree, first_line: int, scrubber: Scrubber) -> None:
        self._lines = tree.lines
        self._first_line = first_line
        self._scrubber = scrubber
        self.errors: list[Note] = tree.duplicates[:MAX_REPORTED]
        self.warnings: list[Note] = []

    @property
    def has_room_for_warnings(self) -> bool:
        return len(self.warnings) < MAX_REPORTED

    def warn(self, code: str, path: Path, message: str, fix: str | None = None) -> None:
        if self.has_room_for_warnings:
            self.warnings.append(self._note(code, path, message, fix))

    def error(self, code: str, path: Path, message: str, fix: str) -> None:
        if len(self.errors) < MAX_REPORTED:
            self.errors.append(self._note(code, path, message, fix))

    def wrong_type(self, value: object, path: Path, expected: str, example: str) -> None:
        message = f"{{field}} must be {expected}, not {self._describe(value)}."
        self.error("wrong-type", path, message, f"Write it like {example}.")

    def given_twice(self, name: str, path: Path) -> None:
        self.errors.append(duplicate_key(name, self.line_at(path)))

    def has_error_under(self, keys: tuple[str, ...]) -> bool:
        """Whether an error names one of these top-level keys."""
        return any(error.field and error.field.lower() in keys for error in self.errors)

    def quote(self, text: str) -> str:
        # Scrubbed before it is cut: half a secret would no longer be recognised.
        clean = self._scrubber.text(text)
        return f'"{one_line(clean, _LONGEST_QUOTATION)}"'

    def line_at(self, path: Path) -> int:
        """The line of this value, or else of the nearest value around it."""
        steps = list(path)
        while steps:
            line = self._lines.get(tuple(steps))
            if line:
                return line
            steps.pop()
        return self._first_line

    def line_of(self, field: str) -> int:
        return self.line_at((field,))

    def share_line(self, as_typed: Path, as_declared: Path) -> None:
        """Let `task_name` be found on the line where it was written as `task`."""
        self._lines[as_declared] = self.line_at(as_typed)

    def _note(self, code: str, path: Path, message: str, fix: str | None) -> Note:
        dotted = ".".join(str(step) for step in path)
        field = one_line(self._scrubber.text(dotted), _LONGEST_FIELD_NAME)
        return Note(code, message.replace("{field}", field, 1), field, self.line_at(path), fix)

    def _describe(self, value: object) -> str:
        if isinstance(value, dict):
            return "a mapping"
        if isinstance(value, list):
            return "a list"
        if isinstance(value, str):
            return self.quote(value)
        return str(value).lower()
