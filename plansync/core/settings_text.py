"""Changing one setting in the text of `plansync.toml`, and nothing else."""

import re

from plansync.core.text import newline_of

# A string, a word, or a list of strings that may run over several lines.
_VALUE = r"""(?:"[^"]*"|'[^']*'|\w+|\[(?:"[^"]*"|'[^']*'|#.*|[\s,])*\])"""


def with_setting(text: str, key: str, value: str) -> str:
    """For a key outside any table. It takes the place of its line, or of its commented example."""
    table = re.search(r"^[ \t]*\[", text, re.MULTILINE)
    above_tables = text[: table.start()] if table else text
    for comment in ("", "# "):
        setting = rf"""^[ \t]*{comment}["']?{key}["']?[ \t]*=[ \t]*{_VALUE}"""
        if match := re.search(setting, above_tables, re.MULTILINE):
            return f"{text[: match.start()]}{key} = {value}{text[match.end() :]}"
    return f"{key} = {value}{newline_of(text)}{text}"
