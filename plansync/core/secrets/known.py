"""Secrets that are known by their value: those of the environment, and of `.env` files."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from plansync.core import files
from plansync.core.errors import InvalidInput
from plansync.core.secrets.assignments import Secrecy, looks_random, secrecy_of
from plansync.core.text import decode, pattern

_SHORTEST = 8
_LONGEST_EVERYDAY_WORD = 12
_SHORTEST_UNDER_ANY_NAME = 16
_MAX_FILE_BYTES = 1024 * 1024
_HOMES_OF_PACKAGES = ("apps", "packages", "services")
_EXAMPLES = ("example", "sample", "template", "dist", "defaults")
_PASSWORD_IN_A_URL = pattern(r"://[^\s/:@]*:([^\s/?#@]+)@")
_PATH_OR_URL = pattern(r"[/~$]|\.\.?/|[A-Za-z]:\\|\w+://")


def known_secrets(folders: Iterable[str]) -> list[str]:
    """The longest come first, since one may hold another."""
    secrets: set[str] = set()
    for name, value in os.environ.items():
        secrets.update(_secrets_in(name, value, is_private=False))
    for path in {path for folder in set(folders) for path in _env_files_near(folder)}:
        for name, value in _variables_in(path):
            secrets.update(_secrets_in(name, value, is_private=True))
    return sorted(filter(_is_no_everyday_value, secrets), key=len, reverse=True)


def is_an_env_file(name: str) -> bool:
    return (name.endswith(".env") or name.startswith(".env.")) and not name.endswith(_EXAMPLES)


def _secrets_in(name: str, value: str, *, is_private: bool) -> Iterator[str]:
    """In a private file, a value that looks like a key is one under any name."""
    if "@" in value:
        yield from _PASSWORD_IN_A_URL().findall(value)
    is_a_key = is_private and len(value) >= _SHORTEST_UNDER_ANY_NAME and looks_random(value)
    secrecy = secrecy_of(name)
    if is_a_key or (secrecy and (secrecy is not Secrecy.BY_VALUE or looks_random(value))):
        yield from value.replace("\\n", "\n").splitlines()


def _is_no_everyday_value(value: str) -> bool:
    is_a_word = value.isalpha() and len(value) <= _LONGEST_EVERYDAY_WORD
    is_a_place = _PATH_OR_URL().match(value) and not re.search(r"[+=]", value)
    return len(value.strip()) >= _SHORTEST and not (is_a_word or is_a_place or value[0] == "-")


def _env_files_near(folder: str) -> Iterator[str]:
    """In the folder, in its subfolders, and in the packages of a monorepo."""
    parents = [folder, *(os.path.join(folder, name) for name in _HOMES_OF_PACKAGES)]
    subfolders = [os.path.join(parent, name) for parent in parents for name in _names_in(parent)]
    for place in (folder, *subfolders):
        for name in _names_in(place):
            if is_an_env_file(name):
                yield os.path.join(place, name)


def _names_in(folder: str) -> list[str]:
    with suppress(OSError):
        return files.names(folder)
    return []


def _variables_in(path: str) -> Iterator[tuple[str, str]]:
    from dotenv.parser import parse_stream

    with suppress(OSError, InvalidInput):
        text = decode(files.read(path, _MAX_FILE_BYTES) or b"", path)
        for binding in parse_stream(io.StringIO(text)):
            if binding.key and binding.value:
                yield binding.key, binding.value
