"""Finding the one fenced result in a message, and refusing a message that may mean another."""

import re

from plansync.errors import Note
from plansync.fences import Fence, fence_on
from plansync.results.checked import REPAIRED
from plansync.results.document import Document, rejoin
from plansync.results.mentions import mention_of
from plansync.results.model import ResultStatus
from plansync.text import pattern, split_lines

_STATUS = mention_of("status", r"\w*+", any_case=True)
# What a result or a response is about.
_SUBJECT = mention_of("task | task[_ -]?name | message", r"""[^"'\n]*+""", any_case=True)
_SEPARATOR = pattern(r"^---[ \t]*+$", re.MULTILINE)
_OPENS_TEXT_BLOCK = pattern(
    r"""
    (?P<indent> [ \t]*+ )
    [^\s:]++ : [ \t]++  # A key,
    [|>] [-+0-9]{0,2}   # and a header such as | or >-
    \s*+ $
    """,
    re.VERBOSE,
)


def fenced_result(parts: list[Document]) -> Document | None:
    """None if no fence holds a result. `parts` are the message's pieces between `---` lines."""
    if not any(_has_fence(part) for part in parts):
        return None
    message = _Message(parts)
    results = _likeliest_results(message.blocks)
    if not results:
        return None

    result, *others = results
    if others or _holds_several(result) or _states_another_result(message.prose, result):
        problem = Note(
            "several-results",
            "The message holds more than one result, so it is unclear which one counts.",
            line=results[-1].line,
            fix="Send only one.",
        )
        return Document(rejoin(parts), problem=problem)
    return result._replace(text=_SEPARATOR().sub("", result.text))


class _Block:
    """A code block that is being read."""

    def __init__(self, opening: Fence, opening_line: int) -> None:
        self._opening = opening
        self._opening_line = opening_line
        self._lines: list[str] = []

    def is_closed_by(self, line: str) -> bool:
        fence = _fence_on(line)
        if fence is None or not fence.closes(self._opening):
            return False
        # A fence that is indented further is quoted in one of the result's values.
        return len(fence.indent) <= len(self._opening.indent)

    def add(self, line: str) -> None:
        self._lines.append(line.removeprefix(self._opening.indent))

    def as_document(self) -> Document:
        return Document("".join(self._lines), self._opening_line + 1)

    def as_unclosed_document(self) -> Document:
        warning = Note(REPAIRED, "The fence is never closed.", line=self._opening_line)
        return self.as_document()._replace(warning=warning)


class _Message:
    """A message, sorted into its code blocks and the prose around them."""

    def __init__(self, parts: list[Document]) -> None:
        self.blocks: list[Document] = []
        self._prose_lines: list[str] = []
        for part in parts:
            self._read(part)

    @property
    def prose(self) -> str:
        return "".join(self._prose_lines)

    def _read(self, part: Document) -> None:
        block = None
        text_header = None
        for number, line in enumerate(split_lines(part.text), part.line):
            if block is None:
                if text_header and _is_in_text_block(line, text_header):
                    continue  # A fence or a status in a YAML `|` block is only quoted.
                text_header = _OPENS_TEXT_BLOCK().match(line)
                self._prose_lines.append(line)
                fence = _fence_on(line)
                if fence:
                    block = _Block(fence, number)
            elif block.is_closed_by(line):
                self.blocks.append(block.as_document())
                block = None
            else:
                block.add(line)
        if block:
            self.blocks.append(block.as_unclosed_document())


def _has_fence(part: Document) -> bool:
    return any(map(fence_on, split_lines(part.text)))


def _fence_on(line: str) -> Fence | None:
    """In a message, only spaces and tabs may indent a fence."""
    fence = fence_on(line)
    if fence and fence.indent.strip(" \t"):
        return None
    return fence


def _is_in_text_block(line: str, header: re.Match[str]) -> bool:
    indent = len(line) - len(line.lstrip())
    return line.isspace() or indent > len(header["indent"])


def _likeliest_results(blocks: list[Document]) -> list[Document]:
    """The blocks with a status and a subject, or else those with only a status."""
    with_status = [block for block in blocks if _STATUS().search(block.text)]
    with_both = [block for block in with_status if _SUBJECT().search(block.text)]
    return with_both or with_status


def _holds_several(block: Document) -> bool:
    pieces = _SEPARATOR().split(block.text)
    results = [piece for piece in pieces if _STATUS().search(piece)]
    return len(results) > 1


def _states_another_result(prose: str, result: Document) -> bool:
    """Whether the prose gives another status or another task than the fenced result does."""
    prose_status = _STATUS().search(prose)
    prose_subject = _SUBJECT().search(prose)
    fenced_status = _STATUS().search(result.text)
    if not (prose_status and prose_subject and fenced_status):
        return False

    outcome = prose_status["value"].lower()
    if outcome not in list(ResultStatus):
        return False
    if outcome != fenced_status["value"].lower():
        return True
    if not prose_status["key"].islower():
        return False  # "Status:" opens a summary for people, which may reword the task.

    fenced_subject = _SUBJECT().search(result.text)
    if not fenced_subject:
        return True
    return prose_subject["value"].strip() != fenced_subject["value"].strip()
