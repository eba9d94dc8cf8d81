"""Finding the one fenced result in a message, and refusing a message that may mean another."""

import re

from plansync.errors import Note
from plansync.fences import Fence, fence_on
from plansync.results import surroundings
from plansync.results.checked import REPAIRED
from plansync.results.document import Document, rejoin
from plansync.results.surroundings import STATUS, SUBJECT, TASK
from plansync.text import pattern, split_lines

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
_BLOCK_ON_ONE_LINE = pattern(r"```(?:json|ya?ml)?[ \t]*(?P<content>[{\[].*[}\]])[ \t]*```")


def fenced_result(parts: list[Document]) -> Document | None:
    """None if no fence holds a result. `parts` are the message's pieces between `---` lines."""
    if not any("```" in part.text or "~~~" in part.text for part in parts):
        return None
    first, *later = parts
    message = _Message([surroundings.without_thinking(first), *later])
    results = _likeliest_results(message)
    if not results:
        return None

    result, *others = results
    whole = Document(rejoin(parts))
    if (
        others
        or _holds_several(result)
        or surroundings.states_another_result(message.prose, result)
    ):
        return whole._replace(problem=surroundings.several_results(results[-1].line))
    if message.goes_on_after(result):
        last_line = result.line_at(len(result.text))
        return whole._replace(problem=surroundings.cut_short(last_line))
    other_blocks = [block.text for block in message.blocks if block is not result]
    return result._replace(
        text=_SEPARATOR().sub("", result.text),
        objection=surroundings.objection_in("".join([message.prose, *other_blocks])),
    )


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
        """Its closing fence may be stuck to its last line."""
        document = self.as_document()
        text = document.text
        if text.rstrip().endswith(self._opening.marker) and text.count(self._opening.marker) == 1:
            text = text.rstrip().removesuffix(self._opening.marker)
        warning = Note(REPAIRED, "The fence is never closed.", line=self._opening_line)
        return document._replace(text=text, warning=warning)


class _Message:
    """A message, sorted into its code blocks and the prose around them."""

    def __init__(self, parts: list[Document]) -> None:
        self.blocks: list[Document] = []
        self._prose_lines: dict[int, str] = {}  # By their numbers.
        self._has_an_unclosed_block = False
        for part in parts:
            self._read(part)

    @property
    def prose(self) -> str:
        return "".join(self._prose_lines.values())

    def goes_on_after(self, result: Document) -> bool:
        """Whether a fence in one of the result's values was taken for its end."""
        lines = [line for number, line in self._prose_lines.items() if number > result.line]
        later_blocks = [block for block in self.blocks if block.line > result.line]
        if later_blocks and any(map(_OPENS_TEXT_BLOCK().match, split_lines(result.text))):
            if self._has_an_unclosed_block:
                return True
            lines += [block.text for block in later_blocks]
        return surroundings.has_fields_of_a_result("".join(lines))

    def _read(self, part: Document) -> None:
        block = None
        text_header = None
        for number, line in enumerate(split_lines(part.text), part.line):
            if block is None:
                if text_header and _is_in_text_block(line, text_header):
                    continue  # A fence or a status in a YAML `|` block is only quoted.
                text_header = _OPENS_TEXT_BLOCK().match(line)
                if "```" in line and (one_line := _BLOCK_ON_ONE_LINE().search(line)):
                    warning = Note(REPAIRED, "The fence opens and closes on one line.", line=number)
                    self.blocks.append(Document(one_line["content"], number, warning=warning))
                    continue
                self._prose_lines[number] = line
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
            self._has_an_unclosed_block = True


def _fence_on(line: str) -> Fence | None:
    """In a message, only spaces and tabs may indent a fence."""
    fence = fence_on(line)
    if fence and fence.indent.strip(" \t"):
        return None
    return fence


def _is_in_text_block(line: str, header: re.Match[str]) -> bool:
    indent = len(line) - len(line.lstrip())
    return line.isspace() or indent > len(header["indent"])


def _likeliest_results(message: _Message) -> list[Document]:
    """The blocks with a status and a task, or else with a subject, or else with only a status."""
    with_status = [block for block in message.blocks if STATUS().search(block.text)]
    if with_task := [block for block in with_status if TASK().search(block.text)]:
        return with_task
    if STATUS().search(message.prose) and _has_task_field(message.prose):
        return []  # The result stands among the prose, and the blocks are about other things.
    return [block for block in with_status if SUBJECT().search(block.text)] or with_status


def _has_task_field(prose: str) -> bool:
    return any(task["key"].islower() for task in TASK().finditer(prose))


def _holds_several(block: Document) -> bool:
    pieces = _SEPARATOR().split(block.text)
    results = [piece for piece in pieces if STATUS().search(piece)]
    return len(results) > 1
