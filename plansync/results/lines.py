"""From chunks of bytes to numbered lines, without waiting for more input than a line needs."""

import codecs
import io
from collections import deque
from collections.abc import Iterable, Iterator

from plansync.results.document import MAX_BYTES
from plansync.text import Encoding, split_lines

_MAX_SKIPPED = 128 * MAX_BYTES
_LONGEST_BYTE_ORDER_MARK = len(codecs.BOM_UTF32)


class Lines:
    """Decoded lines that end in LF. An endless line comes in pieces, so that it can be refused."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.number = 0  # Of the line that was handed out last.
        self._texts = _decode(chunks)
        self._ready: deque[str] = deque()
        self._rest = ""  # What has been read beyond the ready lines.

    def __iter__(self) -> Iterator[str]:
        while True:
            if not self._ready:
                self._read_more()
            if not self._ready:
                return
            self.number += 1
            yield self._ready.popleft()

    @property
    def has_more(self) -> bool:
        """Whether the next line is here already."""
        return bool(self._ready)

    def skip_to(self, prefix: str) -> None:
        """Drop lines until one starts with `prefix`. If none comes for too long, end the input."""
        mark = "\n" + prefix
        text = "\n" + "".join(self._ready) + self._rest
        self.number -= 1  # The line break that was put in front will be counted.
        self._ready.clear()
        self._rest = ""

        skipped = 0
        while mark not in text:
            more = next(self._texts, None)
            if more is None or skipped + len(more) > _MAX_SKIPPED:
                self._texts = iter(())
                return
            skipped += len(more)
            tail = text[-len(mark) :]  # The mark may begin here, and end in the next chunk.
            self.number += text.count("\n") - tail.count("\n")
            text = tail + more

        line_start = text.index(mark) + 1
        self.number += text.count("\n", 0, line_start)
        self._rest = text[line_start:]

    def _read_more(self) -> None:
        while "\n" not in self._rest and len(self._rest) <= MAX_BYTES:
            text = next(self._texts, None)
            if text is None:
                break
            self._rest += text

        lines = split_lines(self._rest)
        self._rest = ""
        if len(lines) > 1 and not lines[-1].endswith("\n"):
            self._rest = lines.pop()
        self._ready.extend(lines)


def _decode(chunks: Iterable[bytes]) -> Iterator[str]:
    source = iter(chunks)
    head = b""
    for chunk in source:
        head += chunk
        if len(head) >= _LONGEST_BYTE_ORDER_MARK:
            break

    encoding = Encoding.of(head)
    decoder = _decoder_for(encoding)
    yield decoder.decode(head.removeprefix(encoding.mark))
    for chunk in source:
        yield decoder.decode(chunk)
    yield decoder.decode(b"", final=True)


def _decoder_for(encoding: Encoding) -> io.IncrementalNewlineDecoder:
    # Bad UTF-8 becomes lone surrogates, so that only the document that holds them is refused.
    errors = "surrogateescape" if encoding.codec == "utf-8" else "replace"
    decoder = codecs.getincrementaldecoder(encoding.codec)(errors)
    return io.IncrementalNewlineDecoder(decoder, translate=True)
