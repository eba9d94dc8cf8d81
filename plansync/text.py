"""Decoding, shaping and escaping text, so that users' text stays text wherever it goes."""

import codecs
import io
import json
import re
import unicodedata
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

from plansync.errors import InvalidInput

# Data on its way to or from a file, a schema or a program. Code passes typed objects instead.
JsonObject = dict[str, Any]

# UTF-32 first: its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


def pattern(source: str, flags: int = 0) -> Callable[[], re.Pattern[str]]:
    """A regular expression compiled on first use; compiling all of them would double start-up time."""
    return cache(lambda: re.compile(source, flags))


COLOUR_CODES = pattern(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[()][A-Z0-9])"
)
_UNPRINTABLE = pattern("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = pattern(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


class Encoding(NamedTuple):
    """How a file was saved. Decoding and encoding again gives the same bytes, valid or not."""

    mark: bytes = b""
    codec: str = "utf-8"

    @staticmethod
    def of(data: bytes) -> "Encoding":
        return next((Encoding(*known) for known in _MARKS if data.startswith(known[0])), Encoding())

    @property
    def errors(self) -> str:
        return "surrogateescape" if self.codec == "utf-8" else "surrogatepass"

    def encode(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, self.errors)


def decode(data: bytes, name: str) -> tuple[str, Encoding]:
    """The text of a user's file, and how to write it back."""
    encoding = Encoding.of(data)
    try:
        text = data[len(encoding.mark) :].decode(encoding.codec, encoding.errors)
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{name} is not valid {encoding.codec}. Save it as UTF-8.") from error
    if text.count("\0", 0, 400) > min(len(text), 400) // 4:
        raise InvalidInput(
            f"{name} is binary, or UTF-16 without a byte order mark. Save it as UTF-8."
        )
    return text, encoding


def readable(text: str) -> str:
    """Read bytes that were not UTF-8 as Windows-1252, their likeliest meaning."""
    if text.isascii():
        return text
    return re.sub(
        "[\udc80-\udcff]", lambda m: bytes([ord(m[0]) & 255]).decode("cp1252", "replace"), text
    )


def utf8(text: str) -> bytes:
    """Encode plansync's own output; a lone surrogate becomes the escape that JSON and YAML read."""
    return text.encode("utf-8", "backslashreplace")


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, only CR and LF end a line, as in markdown."""
    return io.StringIO(text, newline="").readlines()


def newline_of(text: str) -> str:
    found = re.search(r"\r\n|\r|\n", text)
    return found[0] if found else "\n"


def one_line(text: str, limit: int) -> str:
    flat = " ".join((COLOUR_CODES().sub("", text) if "\x1b" in text else text).split())
    return flat if len(flat) <= limit else flat[: limit - 1] + "…"


def indented(text: str, width: int) -> str:
    return "\n".join(" " * width + line for line in text.rstrip().split("\n"))


def printable(text: str) -> str:
    """Text that cannot move a terminal's cursor or recolour it."""
    if text.replace("\n", "").isprintable():
        return text
    plain = COLOUR_CODES().sub("", text).replace("\r\n", "\n")
    return _UNPRINTABLE().sub(lambda m: m[0].encode("unicode_escape").decode(), plain)


def markdown(text: str, limit: int) -> str:
    """One line of literal markdown, of at most about `limit` characters before escaping."""
    escaped = _MARKDOWN().sub(r"\\\g<0>", printable(one_line(text, limit)))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def slug(text: str, limit: int = 40) -> str:
    """Lower-case ASCII that is safe in a file name and a shell. May be empty."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall(r"[a-z0-9]+(?:\.[0-9]+)*", plain))[:limit].strip("-.")


def digest(data: str | bytes, length: int = 12) -> str:
    from hashlib import blake2b

    return blake2b(utf8(data) if isinstance(data, str) else data, digest_size=16).hexdigest()[
        :length
    ]


def natural(text: str) -> list[tuple[int, str]]:
    """A sort key that puts `2` before `10`."""
    parts = re.split(r"([0-9]{1,18})", text.lower())
    return [(int(part), "") if index % 2 else (-1, part) for index, part in enumerate(parts)]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word[:80].lower(), list(choices), n=1)), None)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: float | None) -> str:
    if milliseconds is None:
        return "-"
    seconds = round(milliseconds / 1000)
    if seconds < 60:
        return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
    if seconds < 3600:
        return f"{seconds // 60} min {seconds % 60} s"
    return f"{seconds // 3600} h {seconds % 3600 // 60} min"


def percent(part: int, whole: int) -> str:
    """Rounded, but never to 100% while something is left."""
    return f"{min(round(100 * part / whole), 100 - (part < whole)) if whole else 0}%"


def bar(done: int, total: int, width: int = 20) -> str:
    filled = done * width // total if total else 0
    return "█" * filled + "░" * (width - filled)


def to_json(value: Any) -> Any:
    """A result of the API as the plain data that the matching command prints."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value] if isinstance(value, list | tuple) else value


def json_with_records(head: dict[str, Any], lines: Iterable[str]) -> bytes:
    """Indented JSON that ends in `records`, each on a line of its own so that diffs stay small."""
    opening = json.dumps(head, indent=2).removesuffix("\n}")
    return utf8(opening + ',\n  "records": [\n    ' + ",\n    ".join(lines) + "\n  ]\n}\n")


def envelope(value: Any) -> dict[str, Any]:
    return {"schema": 1, **to_json(value)}


compact_json: Callable[[Any], str] = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":")
).encode
