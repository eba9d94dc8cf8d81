"""Cutting an input stream into results, each as soon as it is complete."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from plansync.errors import Note
from plansync.results.document import MAX_BYTES, Document
from plansync.results.fences import fenced_result
from plansync.text import COLOUR_CODES, Encoding, pattern, split_lines

_MAX_SKIPPED = 128 * MAX_BYTES
_BATCH = 10

_SEPARATOR = re.compile(r"(?:---|\.\.\.)[ \t]*+(?:#.*+)?$")
_KEY_LINE = pattern(r"[\w\"'-]++[ \t]*+:|[\s#%\-]")
_JSON_START = re.compile(r"\s*+\{\s*+(?:$|[\"'}]|[\w-]++\s*+:)")
_JSON_TOKEN = pattern(r'"(?:[^"\\]|\\.)*+"?|[{}]')
_OPENERS = ("status:", "task:", "task_name:", "result_id:")
_ALSO_IN_PROSE = ("message:", "plan:", "plan_id:")


def batches(chunks: Iterable[bytes]) -> Iterator[list[Document]]:
    """A few documents at a time if they arrived together. None is held back to wait for more input."""
    framer, lines, ready = _Framer(), _Lines(chunks), list[Document]()
    for number, line in lines:
        ready += framer.add(number, line)
        if framer.size > MAX_BYTES:
            resumes_at = "\n{" if framer.is_json else "\n---"
            yield [*ready, framer.overflow()]
            ready = []
            lines.skip_to(resumes_at)
        elif ready and (len(ready) >= _BATCH or not lines.has_more):
            yield ready
            ready = []
    yield list(framer.finish())


def documents(chunks: Iterable[bytes]) -> Iterator[Document]:
    return chain.from_iterable(batches(chunks))


def single(chunks: Iterable[bytes]) -> Document:
    """The one document of an input that may not be a stream."""
    given = list(islice(documents(chunks), 100))
    if len(given) == 1:
        return given[0]
    several = Note(
        "several-results",
        "The input holds more than one document.",
        None,
        given[1].line,
        "Send only one.",
    )
    return Document(
        "---\n".join(document.text for document in given), problem=given[0].problem or several
    )


class _Lines:
    """Decoded lines that end in LF. An endless line is handed over in pieces, so that it can be refused."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._texts, self._number = _decoded(chunks), 0
        self._ready: list[str] = []
        self._rest = ""

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while self._ready or self._fill():
            self._number += 1
            yield self._number, self._ready.pop()

    @property
    def has_more(self) -> bool:
        """Whether the next line is here already."""
        return bool(self._ready)

    def _fill(self) -> bool:
        while "\n" not in self._rest and len(self._rest) <= MAX_BYTES:
            if (text := next(self._texts, None)) is None:
                break
            self._rest += text
        ready = split_lines(self._rest)
        self._rest = ready.pop() if len(ready) > 1 and not ready[-1].endswith("\n") else ""
        self._ready = ready[::-1]
        return bool(ready)

    def skip_to(self, mark: str) -> None:
        text, self._ready, self._rest = "\n" + "".join(self._ready[::-1]) + self._rest, [], ""
        self._number, skipped = self._number - 1, 0
        while (at := text.find(mark)) < 0:
            more = next(self._texts, None)
            if more is None or (skipped := skipped + len(more)) > _MAX_SKIPPED:
                self._texts = iter(())
                return
            self._number += text.count("\n", 0, -len(mark))
            text = text[-len(mark) :] + more
        self._number += text.count("\n", 0, at + 1)
        self._rest = text[at + 1 :]


def _decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    from io import IncrementalNewlineDecoder

    source, head = iter(chunks), b""
    while len(head) < 4 and (chunk := next(source, None)) is not None:
        head += chunk
    encoding = Encoding.of(head)
    errors = "surrogateescape" if encoding.codec == "utf-8" else "replace"
    decoder = IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding.codec)(errors), translate=True
    )
    yield decoder.decode(head[len(encoding.mark) :])
    for chunk in source:
        yield decoder.decode(chunk)
    yield decoder.decode(b"", final=True)


class _Framer:
    """Text is held back only while it may still be prose around a fenced result.

    Once anything is answered, the input is a stream, and each separator or JSON line ends a document.
    """

    def __init__(self) -> None:
        self.answered = False
        self._reset()

    def _reset(self) -> None:
        self.held: list[Document] = []
        self.lines: list[str] = []
        self.start = self.size = self.depth = 0
        self.is_json = self.has_fence = self.is_message = False

    def add(self, number: int, line: str) -> Iterator[Document]:
        if not self.is_message and line != "\n":
            if _SEPARATOR.match(line):
                yield from self._close()
                self.size += len(line)
                return
            if _is_one_json_line(line):
                yield from self._before_json_line(number)
        self.size += len(line) if line.isascii() else len(line.encode("utf-8", "replace"))
        if not self.lines:
            line = line.removeprefix("\ufeff")  # Files joined by `cat` each bring their own mark.
            if not line.strip() or line.startswith("%YAML"):
                return
            self.start, self.is_json = number, not self.held and bool(_JSON_START.match(line))
        if not self.has_fence and line.startswith(("```", "~~~")):
            self.has_fence = True
            self.is_message = not (self.answered or _is_bare_result("".join(self.lines)))
        self.lines.append(line)
        if self.is_json and self.size <= MAX_BYTES:
            tokens = _JSON_TOKEN().findall(line)
            self.depth += tokens.count("{") - tokens.count("}")
            if self.depth <= 0:
                yield from self._close()

    def _before_json_line(self, number: int) -> Iterator[Document]:
        """What came before is a bad line of JSON Lines, unless it may be prose that quotes one."""
        if self.is_json or self.answered:
            yield from self._close()
        elif self.lines and _is_one_json_line(self.lines[-1]):
            earlier, self.answered = self.lines.pop(), True
            yield from self._close()
            yield _checked(Document(earlier, number - 1))

    def _close(self, *, at_end: bool = False) -> Iterator[Document]:
        text, is_json = "".join(self.lines), self.is_json
        if any(line.strip() and not line.startswith("#") for line in self.lines):
            self.held.append(Document(text, self.start))
        self.lines, self.is_json, self.depth = [], False, 0
        if at_end or is_json or self.answered or _is_bare_result(text):
            held, self.answered = self.held, self.answered or bool(self.held)
            self._reset()
            fenced = None if is_json else fenced_result(held)
            yield from map(_checked, [fenced] if fenced else held)

    def overflow(self) -> Document:
        text = "---\n".join([*(document.text for document in self.held), "".join(self.lines)])
        kept = text.encode("utf-8", "surrogateescape")[:MAX_BYTES].decode("utf-8", "ignore")
        fix = "Shorten the evidence, or name a log file instead of pasting it."
        document = Document(
            kept, self.start, Note("too-large", "The input is over the limit of 1 MiB.", fix=fix)
        )
        self._reset()
        self.answered = True
        return document

    def finish(self) -> Iterator[Document]:
        rest = "".join(self.lines)
        yield from self._close(at_end=True)
        if not self.answered:
            fix = "Pipe in a result with at least status and task_name."
            yield Document(rest, problem=Note("empty", "The input is empty.", fix=fix))


def _is_one_json_line(line: str) -> bool:
    return line.startswith("{") and line.rstrip().endswith("}") and '"status"' in line


def _is_bare_result(text: str) -> bool:
    lines = [
        line
        for line in (COLOUR_CODES().sub("", text) if "\x1b" in text else text).split("\n")
        if line
    ]
    fields = sum(line.startswith(_OPENERS + _ALSO_IN_PROSE) for line in lines)
    has_opener = any(line.startswith(_OPENERS) for line in lines)
    return has_opener and (fields > 1 or all(_KEY_LINE().match(line) for line in lines))


def _checked(document: Document) -> Document:
    text, fix = document.text, "Send it as UTF-8."
    if text.count("\0", 0, 100) > 10:
        message = "The input is binary, or UTF-16 without a byte order mark."
        return Document(text.replace("\0", ""), document.line, Note("encoding", message, fix=fix))
    if not text.isascii() and (bad := re.search("[\udc80-\udcff]", text)):
        line = document.line + text.count("\n", 0, bad.start())
        return document._replace(
            problem=Note("encoding", "The input is not valid UTF-8.", None, line, fix)
        )
    return document
