"""Finding one result that stands among prose without a whole fence around it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from plansync.errors import Note
from plansync.results import surroundings
from plansync.results.checked import REPAIRED
from plansync.results.document import Document
from plansync.results.model import status_meant_by
from plansync.results.surroundings import STATUS, SUBJECT
from plansync.text import pattern

_MAX_OBJECTS_TRIED = 50

_OPENING_OF_JSON = pattern(r'\{\s*"')
_YAML_FIELDS = pattern(
    r"""
    ^ [a-z_]++ : (?= \s ) .*+
    (?: \n++ (?: [a-z_]++ : (?= \s | \Z ) | [ \t] | (?<! \n\n ) - [ ] ) .*+ )*+
    """,
    re.VERBOSE | re.MULTILINE,
)


def unfenced_result(message: Document) -> Document | None:
    """None if the message holds none, or nothing else. Only a full result is taken for one."""
    text = surroundings.without_thinking(message).text
    is_a_result = _has_an_outcome if message.implied_task else _is_a_full_result
    spans = [span for span in _yaml_spans(text) if is_a_result(text[slice(*span)])]
    spans = spans or [span for span in _json_spans(text) if is_a_result(text[slice(*span)])]
    if not spans:
        return None
    (start, end), *others = spans
    rest = f"{text[:start]}\n{text[end:]}"
    if not rest.strip() and text == message.text:
        return None

    line = message.line + text.count("\n", 0, start)
    result = message._replace(text=text[start:end] + "\n", line=line)
    if others or surroundings.states_another_result(rest, result):
        return result._replace(problem=surroundings.several_results(line))
    if surroundings.has_fields_of_a_result(rest) or _goes_on_without_a_gap(text[end:]):
        return result._replace(problem=surroundings.cut_short(line + result.text.count("\n")))
    notice = "The result was taken from among other text."
    return result._replace(
        warning=Note(REPAIRED, notice, line=line, fix="Put it in a ``` fence."),
        objection=message.objection or surroundings.objection_in(rest),
    )


def _has_an_outcome(text: str) -> bool:
    return any(status_meant_by(status["value"]) for status in STATUS().finditer(text))


def _is_a_full_result(text: str) -> bool:
    return bool(STATUS().search(text) and SUBJECT().search(text))


def _yaml_spans(text: str) -> Iterator[tuple[int, int]]:
    for fields in _YAML_FIELDS().finditer(text):
        yield fields.span()


def _json_spans(text: str) -> Iterator[tuple[int, int]]:
    decoder = json.JSONDecoder(strict=False)
    end = 0
    for opening in islice(_OPENING_OF_JSON().finditer(text), _MAX_OBJECTS_TRIED):
        if opening.start() >= end:
            with suppress(ValueError, RecursionError):
                _, end = decoder.raw_decode(text, opening.start())
                yield opening.start(), end


def _goes_on_without_a_gap(after: str) -> bool:
    """Such a line may be the last field's text, wrapped without its indentation."""
    _, _, below = after.partition("\n")
    next_line, _, further = below.partition("\n")
    if next_line.startswith("```"):
        return further.count("```") % 2 == 1
    return after.startswith("\n") and next_line[:1].islower()
