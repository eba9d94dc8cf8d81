"""What the rest of a message says about the result in it."""

import re

from plansync.errors import Note
from plansync.results.document import Document
from plansync.results.mentions import mention_of
from plansync.results.model import status_meant_by
from plansync.text import pattern

STATUS = mention_of("status", r"\w*+", any_case=True)
TASK = mention_of("task | task[_ -]?name", r"""[^"'“”\n]*+""", any_case=True)
# What a result or a response is about.
SUBJECT = mention_of("task | task[_ -]?name | message", r"""[^"'“”\n]*+""", any_case=True)

_THINKING = pattern(
    r"\A\s*<(?P<tag>think(?:ing)?|thoughts?|reasoning)>.*?</(?P=tag)>", re.DOTALL | re.IGNORECASE
)
_ADMISSION = pattern(
    r"^[ \t*_>#-]*status[*_]*:[ \t*_`\"']*(?:failure|failed|blocked)\b",
    re.IGNORECASE | re.MULTILINE,
)
_FIELD_THAT_DECIDES = pattern(
    r"""
    ^ [ \t]* "? (?: verification | done_criteria_met | blocked_by | files_modified ) "? :
  | ^ [ \t]* "? (?: exit_code "? : [ ]* [1-9] | success "? : [ ]* false )
    """,
    re.VERBOSE | re.MULTILINE,
)


def without_thinking(document: Document) -> Document:
    """A model's first thoughts may hold drafts of its result. Their lines stay, but empty."""
    thinking = _THINKING().match(document.text) if "</" in document.text else None
    if thinking is None:
        return document
    blank_lines = "\n" * thinking.group().count("\n")
    return document._replace(text=blank_lines + document.text[thinking.end() :])


def several_results(line: int) -> Note:
    message = "The message holds more than one result, so it is unclear which one counts."
    return Note("several-results", message, line=line, fix="Send only one.")


def cut_short(line: int) -> Note:
    message = "The result seems to go on after the line that ends it, so a part would be lost."
    fix = "Indent all of a `|` block, with any fences in it, and put the whole result in one fence."
    return Note("cut-short", message, line=line, fix=fix)


def has_fields_of_a_result(text: str) -> bool:
    return bool(_FIELD_THAT_DECIDES().search(text))


def objection_in(rest: str) -> Note | None:
    admission = _ADMISSION().search(rest)
    if admission is None:
        return None
    message = "The result is a success, but another status in the message says otherwise."
    return Note("contradiction", message, fix="Send one result, with the status that is true.")


def states_another_result(prose: str, result: Document) -> bool:
    """Whether the prose gives another status or another task than the result does."""
    prose_status = STATUS().search(prose)
    prose_subject = SUBJECT().search(prose)
    own_status = STATUS().search(result.text)
    if not (prose_status and prose_subject and own_status):
        return False

    outcome = status_meant_by(prose_status["value"])
    if outcome is None:
        return False
    if outcome != status_meant_by(own_status["value"]):
        return True
    if not prose_status["key"].islower():
        return False  # "Status:" opens a summary for people, which may reword the task.

    own_subject = SUBJECT().search(result.text)
    if not own_subject:
        return True
    return prose_subject["value"].strip() != own_subject["value"].strip()
