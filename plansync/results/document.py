"""The unit of input: the text of one result or response."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from plansync.errors import Note

if TYPE_CHECKING:
    from plansync.executors.agent import Output

MAX_BYTES = 1024 * 1024


class Document(NamedTuple):
    """One result's text, cut out of the input but not parsed yet."""

    text: str
    line: int = 1  # The line of the input on which the text starts.
    problem: Note | None = None  # Why the text must be refused unread.
    warning: Note | None = None
    objection: Note | None = None  # Why it must be refused if it claims a success.
    run: "Output | None" = None  # The agent's run whose last message it was.
    implied_task: str = ""  # The task that it is about, if it names none.

    def line_at(self, offset: int) -> int:
        """The line of the input that holds this character of the text."""
        return self.line + self.text.count("\n", 0, offset)


def rejoin(documents: Iterable[Document]) -> str:
    """The documents as one text again, with `---` lines between them."""
    return "---\n".join(document.text for document in documents)
