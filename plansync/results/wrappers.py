"""Taking results out of JSON that only wraps them: an array, or the output of a coding agent."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from plansync.errors import Note
from plansync.results.checked import REPAIRED
from plansync.results.document import Document
from plansync.text import JsonObject, one_line

if TYPE_CHECKING:
    from plansync.executors.agent import Agent, Output

_KEYS_OF_AN_EVENT = ('"type"', '"response"', '"session_id"')
_KEYS_OF_A_RESULT = ("task_name", "task")


class Unwrapper:
    """Takes documents, and gives those that they stand for. Many events of a run give one."""

    def __init__(self, result_in: Callable[[str], Document]) -> None:
        """`result_in` finds the result in an agent's last message."""
        self._result_in = result_in
        self._run: tuple[Agent, Output] | None = None

    def take(self, document: Document) -> Iterator[Document]:
        for element in _elements_of(document):
            event = _event_in(element)
            if self._run is None and not (event and self._start_run(event)):
                yield element
            elif event and self._run:  # Other lines among the events are only noise.
                agent, output = self._run
                output = agent.take(event, output)
                self._run = agent, output
                if output.is_finished:
                    yield from self.finish()

    def finish(self) -> Iterator[Document]:
        if self._run:
            agent, output = self._run
            self._run = None
            document = self._result_in(output.text)._replace(run=output)
            if output.error:
                document = _with_error(document, agent, output.error)
            yield document

    def _start_run(self, event: JsonObject) -> bool:
        from plansync import executors
        from plansync.executors.agent import Output

        agent = executors.author_of(event)
        if agent is None or any(key in event for key in _KEYS_OF_A_RESULT):
            return False
        self._run = agent, Output()
        return True


def _with_error(document: Document, agent: "Agent", error: str) -> Document:
    message = f"{agent.title} did not finish its run: {one_line(error, 300).rstrip('.')}."
    objection = Note("agent-error", message, fix="Run it again.")
    if document.problem:
        return document._replace(problem=objection)
    return document._replace(objection=objection)


def _event_in(document: Document) -> JsonObject | None:
    text = document.text.lstrip()
    if text.startswith("{") and any(key in text for key in _KEYS_OF_AN_EVENT):
        with suppress(ValueError, RecursionError):
            event: JsonObject = json.loads(text, strict=False)
            return event
    return None


def _elements_of(document: Document) -> list[Document]:
    """The objects in a JSON array, each as it was typed. Any other document is its only element."""
    text = document.text
    if document.problem or not text.lstrip().startswith("["):
        return [document]
    decoder = json.JSONDecoder(strict=False)
    try:
        values = decoder.decode(text)
    except (ValueError, RecursionError):
        return [document]
    if not values or not all(isinstance(value, dict) for value in values):
        return [document]

    warning = Note(REPAIRED, "The result was taken from an array.", line=document.line)
    elements = []
    line = document.line
    end = 0
    for _ in values:
        start = text.index("{", end)
        line += text.count("\n", end, start)
        _, end = decoder.raw_decode(text, start)
        elements.append(document._replace(text=text[start:end], line=line, warning=warning))
        line += text.count("\n", start, end)
    return elements
