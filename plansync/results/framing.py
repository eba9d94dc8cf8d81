"""Cutting an input stream into documents, each as soon as it is complete."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from plansync.errors import Note
from plansync.results import signs
from plansync.results.document import MAX_BYTES, Document, rejoin
from plansync.results.lines import Lines
from plansync.results.message import fenced_result
from plansync.results.surroundings import STATUS, SUBJECT
from plansync.results.wrappers import Unwrapper
from plansync.text import pattern

_BATCH_SIZE = 10
_MAX_KEPT_DOCUMENTS = 100  # Of an input that should have held only one.

# Text is taken for binary if its first characters hold more than a few NULs.
_BINARY_SAMPLE = 100
_MAX_NULS = 10

_UNDECODED_BYTE = pattern("[\udc80-\udcff]")


def batches(chunks: Iterable[bytes]) -> Iterator[list[Document]]:
    """A few documents at a time if they arrived together. No result is held back for more input."""
    unwrapper = Unwrapper(_result_in_message)
    for batch in _framed(chunks):
        yield [result for document in batch for result in unwrapper.take(document)]
    yield list(unwrapper.finish())


def _result_in_message(text: str) -> Document:
    return single([text.encode("utf-8", "surrogatepass")])


def _framed(chunks: Iterable[bytes]) -> Iterator[list[Document]]:
    lines = Lines(chunks)
    framer = _Framer()
    for line in lines:
        framer.add(line, lines.number)
        if framer.size > MAX_BYTES:
            next_start = "{" if framer.is_json else "---"
            framer.refuse_as_too_large()
            yield framer.take_ready()
            lines.skip_to(next_start)
        elif framer.ready and (len(framer.ready) >= _BATCH_SIZE or not lines.has_more):
            yield framer.take_ready()
    framer.finish()
    yield framer.take_ready()


def documents(chunks: Iterable[bytes]) -> Iterator[Document]:
    return chain.from_iterable(batches(chunks))


def single(chunks: Iterable[bytes]) -> Document:
    """The one document of an input that is not allowed to be a stream."""
    first, *others = islice(documents(chunks), _MAX_KEPT_DOCUMENTS)
    if not others:
        return first
    if not (first.problem or first.run or any(map(_is_a_result, others))):
        return first._replace(text="\n".join(part.text for part in (first, *others)))  # And prose.
    several = Note(
        "several-results",
        "The input holds more than one document.",
        line=others[0].line,
        fix="Send only one.",
    )
    return Document(rejoin([first, *others]), problem=first.problem or several)


def _is_a_result(document: Document) -> bool:
    text = document.text
    return bool(document.problem or (STATUS().search(text) and SUBJECT().search(text)))


class _Framer:
    """Takes lines, and puts complete documents in `ready`.

    The input is either a stream, in which each `---` line or JSON object ends a document, or one
    message with a fenced result, in which `---` is only a horizontal rule. So the parts between
    `---` lines are held back until it is clear which. Once a document is out, it is a stream.
    """

    def __init__(self) -> None:
        self.ready: list[Document] = []
        self._is_stream = False
        self._start_afresh()

    def _start_afresh(self) -> None:
        self.size = 0  # In bytes, of everything that is not handed out yet.
        self._held: list[Document] = []
        self._has_fence = False
        self._is_message = False
        self._first_line = 0
        self._start_part()

    def _start_part(self) -> None:
        self.is_json = False
        self._lines: list[str] = []
        self._open_braces = 0

    def take_ready(self) -> list[Document]:
        ready = self.ready
        self.ready = []
        return ready

    def add(self, line: str, number: int) -> None:
        if not self._is_message:
            if signs.is_separator(line):
                self._end_part()
                self.size += len(line)
                return
            if signs.is_json_result(line):
                self._end_part_before_json(number)

        self.size += len(line.encode("utf-8", "replace"))
        if self._lines:
            self._add_to_part(line)
        else:
            self._open_part(line, number)

    def refuse_as_too_large(self) -> None:
        text = rejoin([*self._held, self._part()])
        kept = text.encode("utf-8", "surrogateescape")[:MAX_BYTES]
        problem = Note(
            "too-large",
            "The input is over the limit of 1 MiB.",
            fix="Shorten the evidence, or name a log file instead of pasting it.",
        )
        self.ready.append(Document(kept.decode("utf-8", "ignore"), self._first_line, problem))
        self._is_stream = True
        self._start_afresh()

    def finish(self) -> None:
        last_part = self._part()
        self._end_part(is_last=True)
        if not self._is_stream:
            fix = "Pipe in a result with at least status and task_name."
            problem = Note("empty", "The input is empty.", fix=fix)
            self.ready.append(Document(last_part.text, problem=problem))

    def _part(self) -> Document:
        return Document("".join(self._lines), self._first_line)

    def _open_part(self, line: str, number: int) -> None:
        line = line.removeprefix("\ufeff")  # Files joined by `cat` each bring their own mark.
        if not line.strip() or line.startswith("%YAML"):
            return
        self._first_line = number
        self.is_json = not self._held and signs.opens_json(line)
        self._add_to_part(line)

    def _add_to_part(self, line: str) -> None:
        if not self._has_fence and signs.starts_with_fence(line):
            self._has_fence = True
            follows_result = self._is_stream or signs.is_unfenced_result(self._part().text)
            self._is_message = not follows_result
        self._lines.append(line)

        if self.is_json and self.size <= MAX_BYTES:
            self._open_braces += signs.brace_balance(line)
            if self._open_braces <= 0:
                self._end_part()

    def _end_part_before_json(self, number: int) -> None:
        """In JSON Lines, what stands before a result is a bad line, and is refused by itself.

        Prose may quote one JSON result, so it takes two in a row to show that this is a stream.
        """
        if self.is_json or self._is_stream:
            self._end_part()
        elif self._lines and signs.is_json_result(self._lines[-1]):
            previous = Document(self._lines.pop(), number - 1)
            self._is_stream = True
            self._end_part()
            self._hand_out(previous)

    def _end_part(self, *, is_last: bool = False) -> None:
        part = self._part()
        was_json = self.is_json
        if any(map(signs.has_content, self._lines)):
            self._held.append(part)
        self._start_part()

        is_complete = is_last or was_json or self._is_stream or signs.is_unfenced_result(part.text)
        if not is_complete:
            return
        complete = self._held
        was_a_stream = self._is_stream
        self._start_afresh()
        if not was_json:
            fenced = fenced_result(complete)
            if fenced:
                complete = [fenced]
            elif not was_a_stream and _is_prose(complete[:-1]):
                complete = [Document("\n".join(part.text for part in complete), complete[0].line)]
        for document in complete:
            self._hand_out(document)

    def _hand_out(self, document: Document) -> None:
        self._is_stream = True
        self.ready.append(_with_encoding_checked(document))


def _is_prose(parts: list[Document]) -> bool:
    """Then the `---` lines between them are rules, and they are no broken results."""
    return bool(parts) and all(signs.is_prose(part.text) for part in parts)


def _with_encoding_checked(document: Document) -> Document:
    text = document.text
    fix = "Send it as UTF-8."
    if text.count("\0", 0, _BINARY_SAMPLE) > _MAX_NULS:
        message = "The input is binary, or UTF-16 without a byte order mark."
        problem = Note("encoding", message, fix=fix)
        return Document(text.replace("\0", ""), document.line, problem)

    if text.isascii():
        return document
    bad_byte = _UNDECODED_BYTE().search(text)
    if not bad_byte:
        return document
    line = document.line_at(bad_byte.start())
    problem = Note("encoding", "The input is not valid UTF-8.", line=line, fix=fix)
    return document._replace(problem=problem)
