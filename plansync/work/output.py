"""From what an agent printed, and how it ended, to a result."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from plansync.agents import author_of, refusals
from plansync.agents.agent import CUT_OFF, Agent, AgentOutput, Usage
from plansync.commands.submission import Options, Submission, prepare
from plansync.commands.verify import CANNOT_START
from plansync.commands.workspace import Workspace
from plansync.core.data import JsonObject
from plansync.core.errors import Note, UsageError
from plansync.core.processes import Ended
from plansync.core.text import COLOUR_CODES, one_line, printable, split_lines
from plansync.results.framing import single
from plansync.results.model import MAX_BYTES, Document, Result, ResultStatus
from plansync.work.run import Limited

# Following an agent's standard output, however long, and finding the result at its end.

_LONGEST_EVENT = 32 * 1024 * 1024
_MOST_STARTS_TRIED = 12
_KEYS_OF_A_RESULT = {"task", "task_name"}

_OPENS_A_RESULT = re.compile(r"```|~~~|[{\[]|---")
_FIELD = re.compile(r"[a-z_]+:(?:\s|$)")
_STATUS = re.compile(r"""status["']?\s*:""", re.IGNORECASE)


class Printed:
    def __init__(self, agent: Agent | None) -> None:
        """Without an agent, any that plansync knows is recognised by its events."""
        self.agent = agent
        self._tail = bytearray()
        self._line = bytearray()
        self._after_events = bytearray()
        self._earlier_usage = Usage()
        self.run: AgentOutput | None = None

    def take(self, chunk: bytes) -> None:
        _append(self._tail, chunk)
        for piece in chunk.splitlines(keepends=True):
            _append(self._after_events, piece)
            if len(self._line) < _LONGEST_EVENT:
                self._line += piece
            if piece.endswith(b"\n"):
                self.end_line()

    def end_line(self) -> None:
        for event in _objects_in(self._line):
            self._take_event(event)
        self._line.clear()

    def _take_event(self, event: JsonObject) -> None:
        author = author_of(event)
        if self.run and not self.run.is_finished and "type" in event:
            author = author or self.agent
        if author is None or _KEYS_OF_A_RESULT & event.keys():
            return
        if self.run and self.run.is_finished:  # A script may run its agent more than once.
            self._earlier_usage = self.usage
            self.run = None
        self.agent = author
        self.run = author.take(event, self.run or AgentOutput())
        self._after_events.clear()

    @property
    def usage(self) -> Usage:
        return self._earlier_usage.plus(self.run.usage if self.run else Usage())

    @property
    def tail(self) -> str:
        return self._tail.decode("utf-8", "replace")

    @property
    def last_words(self) -> str:
        """For a person: the last message, or else the end of the output."""
        return self.run.text if self.run else self.tail

    def readings(self) -> Iterator[Document]:
        """Ways to read the result. The first is all of the last message, as `apply` takes it."""
        plain = self._after_events.decode("utf-8", "replace")
        if self.run and not _STATUS.search(plain):
            yield _document(self.run.text[-MAX_BYTES // 2 :])
            return
        yield _document(plain)
        lines = split_lines(COLOUR_CODES().sub("", plain))
        for start in _possible_starts(lines)[-_MOST_STARTS_TRIED:]:
            yield _document("".join(lines[start:]))


def _append(tail: bytearray, more: bytes) -> None:
    tail += more
    del tail[: -MAX_BYTES + 1024]


def _objects_in(line: bytearray) -> list[JsonObject]:
    if line.startswith((b"{", b"[{")):
        with suppress(ValueError, RecursionError):
            value = json.loads(line.decode("utf-8", "replace"), strict=False)
            values = value if isinstance(value, list) else [value]
            return [item for item in values if isinstance(item, dict)]
    return []


def _document(text: str) -> Document:
    return single([text.encode("utf-8", "replace")])


def _possible_starts(lines: list[str]) -> list[int]:
    """The lines at which a result may begin that is the last in the output.

    Fields that stand together are never parted, so that none of them is lost.
    """
    with_status = [number for number, line in enumerate(lines) if _STATUS.search(line)]
    starts = []
    is_among_fields = False
    for number, line in enumerate(lines[: with_status[-1] + 1] if with_status else ()):
        if line[:1].isspace() or line.startswith("- "):
            continue
        is_a_field = bool(_FIELD.match(line))
        if is_a_field:
            may_begin_here = not is_among_fields
        else:
            may_begin_here = bool(_OPENS_A_RESULT.match(line) or _STATUS.search(line))
        if may_begin_here:
            starts.append(number)
        is_among_fields = is_a_field
    return starts


# From how an agent's run ended to a result. A run that gave no usable one is a failure.

_END_OF_THE_OUTPUT = 1500
_MAX_NAMED = 3


class Report(Struct, frozen=True):
    result: Result
    warnings: list[Note]
    received: str | None = None
    is_the_agents_own: bool = True


class AgentRun:
    def __init__(self, title: str, printed: Printed, ended: Ended, workspace: Workspace) -> None:
        self._title = title
        self._printed = printed
        self._ended = ended
        self._workspace = workspace

    def report(self, ref: str, timeout: float) -> Report:
        """Raises where the fault is not the task's."""
        submission = self._read(ref)
        record = submission.record
        errors = submission.checked.errors
        trouble = self._trouble(timeout)
        if not (errors or (trouble and record.result.status is ResultStatus.SUCCESS)):
            result = self._with_denials(_without_own_fields(record.result))
            return Report(result, list(record.warnings or ()), record.received)
        if trouble:
            self._raise_if_not_about_the_task()
        else:
            messages = " ".join(error.message for error in errors[:_MAX_NAMED])
            trouble = f"printed no usable result ({messages.rstrip('.')})"
        return self.failure(f"{self._title} {trouble}.", ref)

    def failure(self, cause: str, ref: str) -> Report:
        texts = (self._printed.last_words, self._ended.output)
        ends = [self._clean(text)[-_END_OF_THE_OUTPUT:] for text in texts if text.strip()]
        error = "\n".join([self._clean(cause), *ends])
        result = Result({"status": ResultStatus.FAILURE.value, "task_name": ref, "error": error})
        return Report(self._with_denials(result), [], is_the_agents_own=False)

    def _clean(self, text: str) -> str:
        return self._workspace.scrubber.text(printable(text[-10 * _END_OF_THE_OUTPUT :])).strip()

    def _read(self, ref: str) -> Submission:
        first = None
        for document in self._printed.readings():
            document = replace(document, implied_task=ref)
            submission = prepare(self._workspace, document, Options(verify=True))
            if not submission.checked.errors:
                return submission
            first = first or submission
        assert first
        return first

    def _trouble(self, timeout: float) -> str | None:
        """To follow the agent's name."""
        run = self._printed.run
        if self._ended.exit_code is None:
            return f"timed out after {timeout:g} s"
        if run and run.error and not (run.error == CUT_OFF and self._ended.exit_code):
            return f"did not finish: {one_line(run.error, 300).rstrip('.')}"
        if self._ended.exit_code:
            return f"exited with {self._ended.exit_code}"
        return None

    def _raise_if_not_about_the_task(self) -> None:
        run = self._printed.run
        error = self._last_error()
        if self._printed.agent and self._ended.exit_code:
            error = f"{error} {self._printed.agent.error_for(self._ended.exit_code)}".strip()
        shown = one_line(self._clean(error), 300)
        if refusals.is_a_limit_or_an_outage(error) or (run and run.resets_at):
            stated = (run and run.resets_at) or refusals.reset_in(
                error, datetime.now().astimezone()
            )
            raise Limited(shown, stated if stated and stated > time.time() else None)
        if refusals.is_a_missing_login(error):
            raise UsageError(f"{self._title} is not logged in: {shown}", code="not-logged-in")
        if self._ended.exit_code in CANNOT_START and not self._printed.tail.strip():
            raise UsageError(f"{self._title} could not start: {shown}", code="not-installed")

    def _last_error(self) -> str:
        """Only the very end counts. Anything before that may be the output of the task's tests."""
        run = self._printed.run
        if run and run.error not in (None, CUT_OFF):
            return str(run.error)
        if self._ended.exit_code is None:
            return ""
        lines = self._printed.tail.strip().splitlines()[-1:] if run is None else []
        errors = self._ended.output.strip().splitlines()
        is_all_it_said = not self._printed.tail.strip()
        return " ".join(lines + (errors[-10:] if is_all_it_said else errors[-1:]))

    def _with_denials(self, result: Result) -> Result:
        if not self.about_denials() or result.status is ResultStatus.SUCCESS:
            return result
        return Result(result.fields | {"error": f"{self.about_denials()} {result.reason}".strip()})

    def about_denials(self) -> str:
        """Empty if it had all the permissions that it wanted."""
        denied = list(dict.fromkeys(self._printed.run.denied if self._printed.run else ()))
        if not denied:
            return ""
        named = "; ".join(one_line(self._clean(what), 80) for what in denied[:_MAX_NAMED])
        return f"It was denied permission ({named}), which [work] args can grant."


def _without_own_fields(result: Result) -> Result:
    """The runner knows better which attempt this is, and never sends one twice."""
    fields = {name: value for name, value in result.fields.items() if name != "result_id"}
    if metadata := fields.get("metadata"):
        fields["metadata"] = {name: metadata[name] for name in metadata if name != "attempt"}
    return Result(fields)
