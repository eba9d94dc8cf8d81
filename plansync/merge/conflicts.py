"""Git's line merge, and reading the conflict markers it leaves."""

import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from typing import NamedTuple

from plansync.errors import StorageError
from plansync.text import split_lines

_MARKER = re.compile(r"(<{7,}|\|{7,}|={7,}|>{7,})(?: .*)?\s*$")


class Hunk(NamedTuple):
    line: int
    ours: list[str]
    base: list[str] | None
    theirs: list[str]
    raw: list[str]


def merge_lines(texts: Iterable[str], marker_size: int = 7) -> tuple[str, bool]:
    """Merge base, ours and theirs: the text, with markers where it conflicts, and whether it is clean."""
    base, ours, theirs = texts
    with tempfile.TemporaryDirectory() as folder:
        paths = [os.path.join(folder, name) for name in ("ours", "base", "theirs")]
        for path, text in zip(paths, (ours, base, theirs), strict=True):
            with open(path, "wb") as file:
                file.write(text.encode("utf-8", "surrogateescape"))
        labels = ["-L", "ours", "-L", "base", "-L", "theirs", f"--marker-size={marker_size}"]
        done = subprocess.run(["git", "merge-file", "-p", *labels, *paths], capture_output=True)
    if not 0 <= done.returncode < 128:
        raise StorageError(f"git merge-file failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout.decode("utf-8", "surrogateescape"), done.returncode == 0


def pieces(text: str) -> list[str | Hunk]:
    """Plain lines, and a hunk for each whole conflict."""
    found: list[str | Hunk] = []
    raw: list[str] = []
    parts: dict[str, list[str]] = {}
    for number, line in enumerate(split_lines(text)):
        marker = _MARKER.match(line)
        kind, state = marker[1][0] if marker else "", next(reversed(parts), "")
        if not parts and kind != "<":
            found.append(line)
            continue
        raw.append(line)
        if state + kind in ("<", "<|", "<=", "|=") and kind:
            parts[kind] = []
        elif state + kind == "=>":
            found.append(Hunk(number - len(raw) + 1, parts["<"], parts.get("|"), parts["="], raw))
            raw, parts = [], {}
        else:
            parts[state].append(line)
    return [*found, *raw]


def hunks(text: str) -> list[Hunk]:
    return [piece for piece in pieces(text) if isinstance(piece, Hunk)] if "<<<<<<<" in text else []


def resolve(text: str, choose: Callable[[Hunk], list[str] | None]) -> str:
    """Replace each conflict with what `choose` gives; None leaves it."""
    lines = []
    for piece in pieces(text):
        chosen = [piece] if isinstance(piece, str) else choose(piece)
        lines += piece.raw if chosen is None and isinstance(piece, Hunk) else chosen or []
    return "".join(lines)


def sides(text: str) -> tuple[str, str]:
    return resolve(text, lambda hunk: hunk.ours), resolve(text, lambda hunk: hunk.theirs)
