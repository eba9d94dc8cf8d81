"""Changing one setting in plansync.toml, and nothing else in that file."""

import re
from importlib import resources

from plansync.text import newline_of, split_lines


def commented_settings() -> str:
    return resources.files("plansync.install").joinpath("settings.toml").read_text("utf-8")


def with_setting(text: str, key: str, value: str) -> str:
    """For a key outside any table. It takes the place of its line, or of its commented example."""
    lines = split_lines(text)
    tables = (number for number, line in enumerate(lines) if line.lstrip().startswith("["))
    above_tables = lines[: next(tables, len(lines))]
    for comment in ("", "# "):
        setting = re.compile(rf"""\s*{comment}["']?{key}["']?\s*=\s*(?:"[^"]*"|'[^']*'|\w+)""")
        for number, line in enumerate(above_tables):
            if match := setting.match(line):
                lines[number] = f"{key} = {value}{line[match.end() :]}"
                return "".join(lines)
    return f"{key} = {value}{newline_of(text)}{text}"
