"""The few facts that plansync takes from a plan's front matter."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from plansync import yamlio
from plansync.errors import InvalidInput
from plansync.text import readable


class FrontMatter(NamedTuple):
    length: int = 0
    phase: str | None = None
    wave: int | None = None
    depends_on: list[str] = []


def read(lines: list[str]) -> FrontMatter:
    if not lines or lines[0].rstrip() != "---":
        return FrontMatter()
    end = next((n for n, line in enumerate(lines) if n and line.rstrip() in ("---", "...")), None)
    text = "".join(line.rstrip("\r\n") + "\n" for line in lines[1:end])
    if end is None or not _is_front_matter(text):
        return FrontMatter()
    phase, wave, depends_on = (_field(text, name) for name in ("phase", "wave", "depends[_-]on"))
    if isinstance(depends_on, str):
        depends_on = [] if depends_on.lower() == "none" else depends_on.split(",")
    return FrontMatter(
        end + 1,
        readable(str(phase)) if isinstance(phase, str) else None,
        int(wave) if isinstance(wave, str) and re.fullmatch(r"[0-9]{1,9}", wave) else None,
        [name.strip() for name in depends_on or () if isinstance(name, str) and name.strip()],
    )


def _is_front_matter(text: str) -> bool:
    """A plan may also open with a `---` rule, and have another one further down."""
    opens_with_key = re.match(r"(?:[ \t]*+(?:#.*+)?\n)*+[\"']?[\w.$-]++[\"']?:(?:\s|$)", text)
    box_outside_a_key = re.search(r"^(?:#.*+|[A-Z].*+|[ \t]*+)\n[-*+] \[.?\] ", text, re.M)
    return bool(opens_with_key) and not box_outside_a_key


def _field(text: str, name: str) -> Any:
    """One field, parsed alone: the front matter as a whole is often invalid YAML."""
    found = re.search(rf"^{name}:.*+\n(?:[ \t\-\]].*+\n)*+", text, re.M)
    with suppress(InvalidInput):
        parsed = yamlio.read(readable(found[0]), max_size=100_000).value if found else None
        value = next(iter(parsed.values())) if isinstance(parsed, dict) else None
        return None if yamlio.is_null(value) else value
    return found[0].partition(":")[2].partition("\n")[0].strip(" []") if found else None
