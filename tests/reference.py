"""Writes the commands and the settings into docs/reference.md: `python -m tests.reference`."""

import argparse
import inspect
import json
import re

from msgspec import Struct

from plansync.cli.arguments import Parser
from plansync.cli.main import VERBS, parser_for
from plansync.core.settings import Settings
from tests.support import REPOSITORY

PAGE = REPOSITORY / "docs/reference.md"
SUMMARIES = {verb: summary for verbs in VERBS.values() for verb, summary in verbs.items()}
SHARED = {action.dest for action in Parser()._actions}


def rows_of_a_command(name, parser):
    actions = [action for action in parser._actions if action.dest not in SHARED]
    for action in actions:
        if isinstance(action, argparse._SubParsersAction):
            for inner, inner_parser in action.choices.items():
                yield from rows_of_a_command(f"{name} {inner}", inner_parser)
            return
    words = [word_for(action) for action in actions if not action.option_strings]
    flags = [flag_for(action) for action in actions if action.option_strings]
    summary = SUMMARIES.get(name)
    about = [f"**{summary[0].upper()}{summary[1:]}**"] if summary else []
    yield f"| `{' '.join([name, *words])}` | {'<br>'.join(about + flags)} |"


def word_for(action):
    word = action.metavar or action.dest.upper()
    return {"*": f"[{word}…]", "+": f"{word}…", "?": f"[{word}]"}.get(action.nargs, word)


def flag_for(action):
    value = "" if action.nargs == 0 else action.metavar or action.dest.upper()
    if action.choices:
        value = "\\|".join(action.choices)
    flag = f"`{', '.join(action.option_strings)} {value}".strip() + "`"
    says_nothing_new = action.dest == "plan" and action.help.startswith("look only")
    return flag if says_nothing_new or not action.help else f"{flag} {action.help}"


def rows_of_settings(settings, table=""):
    """A setting's meaning is the comment beside it, or above it."""
    source = inspect.getsource(type(settings))
    flags = {action.dest for action in parser_for("work")._actions} if table == "work." else ()
    tables = []
    for name in settings.__struct_fields__:
        value = getattr(settings, name)
        if isinstance(value, Struct):
            tables += rows_of_settings(value, f"{table}{name}.")
        elif name not in flags:
            comments = re.search(rf"(?:^    # (.*)\n)?    {name}: [^#\n]*(?:# (.*))?", source, re.M)
            meaning = comments[2] or comments[1]
            assert meaning, f"{table}{name} needs a comment."
            yield f"| `{table}{name}` | {default_of(value)} | {meaning} |"
    yield from tables


def default_of(value):
    if value in (None, (), {}):
        return ""
    if isinstance(value, tuple):
        return ", ".join(value)
    return f"`{json.dumps(value)}`"


def current_text():
    tables = {
        "commands": [
            "| Command | Does, and its flags |\n|---|---|",
            *(row for verb in SUMMARIES for row in rows_of_a_command(verb, parser_for(verb))),
        ],
        "settings": ["| Key | Default | Meaning |\n|---|---|---|", *rows_of_settings(Settings())],
    }
    text = PAGE.read_text("utf-8")
    for name, rows in tables.items():
        before, start, rest = text.partition(f"<!-- {name} -->")
        text = "\n".join([before + start, "", *rows, "", rest[rest.index(f"<!-- /{name} -->") :]])
    return text


if __name__ == "__main__":
    PAGE.write_text(current_text(), "utf-8")
