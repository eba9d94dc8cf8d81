"""Reading a document's fields as their types, collecting every problem on the way."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from plansync.errors import Note
from plansync.text import nearest, one_line
from plansync.yamlio import Bare, Path, Tree, duplicate_key, is_null, typed

Reader = Callable[[Any, Path], Any]

MAX_NUMBER = 10**15
_MAX_NOTES = 50
_TRUE, _FALSE = ("true", "yes", "y", "on"), ("false", "no", "n", "off")


class Fields:
    """Each reader takes a value and its path, and returns None after reporting a problem."""

    def __init__(self, tree: Tree, first_line: int, scrub: Callable[[str], str]) -> None:
        self._lines, self._first_line, self._scrub = tree.lines, first_line, scrub
        self.errors: list[Note] = tree.duplicates[:_MAX_NOTES]
        self.warnings: list[Note] = []

    def error(self, code: str, path: Path, message: str, fix: str) -> None:
        self._note(self.errors, code, path, message, fix)

    def warn(self, code: str, path: Path, message: str, fix: str | None = None) -> None:
        self._note(self.warnings, code, path, message, fix)

    def line(self, path: Path) -> int:
        known = (self._lines.get(path[:length]) for length in range(len(path), 0, -1))
        return next(filter(None, known), self._first_line)

    def quote(self, text: str) -> str:
        # Scrubbed before it is cut: half a secret would no longer be recognised.
        return f'"{one_line(self._scrub(text), 60)}"'

    def _note(
        self, notes: list[Note], code: str, path: Path, message: str, fix: str | None
    ) -> None:
        field = one_line(self._scrub(".".join(map(str, path))), 80)
        if len(notes) < _MAX_NOTES:
            notes.append(
                Note(code, message.replace("{field}", field, 1), field, self.line(path), fix)
            )

    def _wrong_type(self, value: Any, path: Path, expected: str, example: str) -> None:
        if isinstance(value, dict | list):
            found = "a mapping" if isinstance(value, dict) else "a list"
        else:
            found = self.quote(value) if isinstance(value, str) else str(value).lower()
        message = f"{{field}} must be {expected}, not {found}."
        self.error("wrong-type", path, message, f"Write it like {example}.")

    def mapping(
        self,
        value: Any,
        path: Path,
        readers: Mapping[str, Reader],
        aliases: Mapping[str, str] | None = None,
    ) -> dict[str, Any] | None:
        """Known fields as their types, under their usual names. Unknown ones are kept, with a warning."""
        if not isinstance(value, dict):
            self._wrong_type(value, path, "a mapping", f"{{{next(iter(readers))}: …}}")
            return None
        found: dict[str, Any] = {}
        for key, item in value.items():
            here = (*path, key)
            plain = re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", key.strip()).lower()
            name = (aliases or {}).get(plain, plain)
            if name not in readers:
                guess = len(self.warnings) < _MAX_NOTES and nearest(key, readers)
                self.warn(
                    "unknown-field",
                    here,
                    "{field} is not a known field; it was kept.",
                    f"Did you mean {guess}?" if guess else None,
                )
                found[key] = typed(item)
                continue
            if plain != key:
                self.warn("field-spelling", here, f"{{field}} was read as {name}.")
            read = None if is_null(item) else readers[name](item, here)
            if found.get(name) not in (None, read) and read is not None:
                self.errors.append(duplicate_key(name, self.line(here)))
            found[name] = found.get(name) if read is None else read
            self._lines[*path, name] = self.line(here)
        return found

    def text(self, value: Any, path: Path) -> str | None:
        if isinstance(value, str):
            return str(value)
        self._wrong_type(value, path, "text", '"some text"')
        return None

    def prose(self, value: Any, path: Path) -> str | None:
        """Text that models often write as bullet points."""
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            if value:
                self.warn(
                    "list-as-text", path, "{field} is a list; its items were joined as lines."
                )
            return "\n".join(value)
        return "" if value == {} else self.text(value, path)

    def choice(self, *words: str) -> Reader:
        def read(value: Any, path: Path) -> str | None:
            if isinstance(value, str) and value.strip().lower() in words:
                return value.strip().lower()
            found = self.quote(value) if isinstance(value, str) else "not text"
            self.error(
                "unknown-value", path, f"{{field}} is {found}.", f"Use one of: {', '.join(words)}."
            )
            return None

        return read

    def boolean(self, value: Any, path: Path) -> bool | None:
        word = str(value).strip().lower() if isinstance(value, str | bool) else None
        if word in _TRUE + _FALSE:
            return word in _TRUE
        self._wrong_type(value, path, "true or false", "true")
        return None

    def integer(self, least: int) -> Reader:
        def read(value: Any, path: Path) -> int | None:
            found = (
                re.fullmatch(r"\s*([-+]?[0-9]{1,15})(?:\.0+)?\s*", value)
                if isinstance(value, str)
                else None
            )
            if found and int(found[1]) >= least:
                return int(found[1])
            self._wrong_type(
                value,
                path,
                "a whole number" + (f" from {least} up" if least >= 0 else ""),
                str(max(least, 0)),
            )
            return None

        return read

    def milliseconds(self, value: Any, path: Path) -> int | None:
        is_number = isinstance(value, str) and re.fullmatch(
            r"\s*[0-9]{1,15}(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,2})?\s*", value
        )
        if is_number and (number := round(float(value))) < MAX_NUMBER:
            return number
        self._wrong_type(value, path, "a number of milliseconds", "28500")
        return None

    def list_of(self, reader: Reader) -> Reader:
        def read(value: Any, path: Path) -> list[Any] | None:
            if isinstance(value, str) and not (
                isinstance(value, Bare)
                and path[-1] != "blocked_by"
                and not isinstance(typed(value), str)
            ):
                self.warn(
                    "text-as-list", path, "{field} should be a list; it was read as one item."
                )
                value = [value] if value.strip() else []
            if not isinstance(value, list):
                self._wrong_type(value, path, "a list", '["one", "two"]')
                return None
            items = (
                reader(item, (*path, index))
                for index, item in enumerate(value)
                if not is_null(item)
            )
            return [item for item in items if item is not None]

        return read

    def require(
        self, data: Mapping[str, Any], name: str, fix: str, aliases: Sequence[str] = ()
    ) -> None:
        reported = any(
            note.field and note.field.lower() in (name, *aliases) for note in self.errors
        )
        if not str(data.get(name) or "").strip() and not reported:
            self.error("missing-field", (name,), "{field} is missing.", fix)
