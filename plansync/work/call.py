"""One call of an agent: from its prompt, by way of how it ended, to a result."""

import re
import time
from datetime import datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from plansync.agents import refusals
from plansync.agents.agent import CUT_OFF, OVER_BUDGET, Agent, Usage
from plansync.commands.submission import Options, Submission, prepare
from plansync.commands.verify import CANNOT_START, Command
from plansync.core import files, processes
from plansync.core.data import JsonObject
from plansync.core.errors import Note, UsageError
from plansync.core.text import one_line, printable, utf8
from plansync.results.model import Result, ResultStatus
from plansync.work.output import Printed
from plansync.work.run import OverBudget, Run, Unavailable
from plansync.work.worktrees import Worktree

_END_OF_THE_OUTPUT = 1500
_FROM_A_TEST = re.compile(r"^\W*(?:FAILED|FAIL|not ok)\b|\b[Aa]ssert")
_MAX_NAMED = 3
_MAX_LOG = 200_000
_CONTEXT_FOR_SCRUBBING = 10_000
_SECONDS_BETWEEN_LOGS = 1
# For an agent that has printed its result to exit. A script may have more to do after its agent.
_GRACE_FOR_AN_AGENT = 5
_GRACE_FOR_A_SCRIPT = 60


class Report(Struct, frozen=True):
    result: Result
    warnings: list[Note]
    received: str | None = None
    is_the_agents_own: bool = True


class Call:
    def __init__(
        self, run: Run, tree: Worktree, title: str, agent: Agent | None, ref: str, log: str
    ) -> None:
        """`ref` names its task. What it prints is added to the file `log`."""
        self._run = run
        self._tree = tree
        self._title = title
        self._ref = ref
        self._grace = _GRACE_FOR_AN_AGENT if agent else _GRACE_FOR_A_SCRIPT
        self._printed = Printed(agent)
        self._ended = processes.Ended(None, "")
        self._max_cost: float | None = None
        self._log = log
        self._earlier_log = (run.layout.read(log) or b"").decode("utf-8", "replace")
        self._logged_at = 0.0
        self._stated = Usage()

    def make(
        self, command: Command, prompt: str, variables: dict[str, str], max_cost: float | None
    ) -> None:
        self._run.raise_if_stopping()
        self._max_cost = max_cost
        self._ended = processes.run(
            command,
            self._tree.root,
            self._tree.variables(**variables, PLANSYNC_WORK=self._tree.top),
            self._run.settings.timeout,
            feed=utf8(prompt),
            on_output=self._printed.take,
            on_errors=self._printed.take_errors,
            must_end=self._must_end,
        )
        self._printed.end_line()
        self._printed.take_errors(b"\n")
        self._write_the_log()

    @property
    def usage(self) -> Usage:
        """What was measured, or else what a command of the user's own has stated."""
        measured = {
            name: value for name, value in asdict(self._printed.usage).items() if value is not None
        }
        usage = replace(self._stated, **measured)
        if self._is_over_budget:
            return replace(usage, cost_usd=max(usage.cost_usd or 0, self._max_cost or 0))
        return usage

    @property
    def was_cut_short(self) -> bool:
        run = self._printed.run
        has_run_out = bool(run and run.error and refusals.is_a_lack_of_room(run.error))
        return self._ended.exit_code is None or has_run_out

    # While it runs.

    def _must_end(self) -> bool:
        now = time.monotonic()
        if self._logged_at < min(self._printed.last_heard, now - _SECONDS_BETWEEN_LOGS):
            self._write_the_log()
        if self._silence > self._grace and self._printed.has_finished:
            return True
        return self._has_fallen_silent or self._is_over_budget or self._lingers_after_a_result

    @property
    def _silence(self) -> float:
        return time.monotonic() - self._printed.last_heard

    @property
    def _has_fallen_silent(self) -> bool:
        return self._silence > (self._run.settings.idle_timeout or float("inf"))

    @property
    def _lingers_after_a_result(self) -> bool:
        """For a command that prints no events."""
        return self._silence > _GRACE_FOR_A_SCRIPT and self._printed.ends_with_a_result

    @property
    def _is_over_budget(self) -> bool:
        printed = self._printed
        if printed.has_finished:
            return bool(printed.run and printed.run.error == OVER_BUDGET and self._max_cost)
        return self._max_cost is not None and (printed.usage.cost_usd or 0) > self._max_cost

    def _write_the_log(self) -> None:
        self._logged_at = time.monotonic()
        end = printable(self._printed.for_people[-_MAX_LOG - _CONTEXT_FOR_SCRUBBING :])
        text = self._earlier_log + self._run.scrubber.text(end)[-_MAX_LOG:]
        layout = self._run.layout
        layout.prepare()
        files.write(layout.absolute(self._log), utf8(text), layout.scratch, durable=False)

    # Once it has ended.

    def report(self) -> Report:
        """Raises where the fault is not the task's. Without a usable result, it has failed."""
        self._run.raise_if_stopping()
        submission = self._read()
        record = submission.record
        errors = submission.checked.errors
        trouble = self._trouble()
        if not errors:
            self._stated = _usage_stated_in(record.result)
        if not (errors or (trouble and record.result.status is ResultStatus.SUCCESS)):
            result = self._with_denials(_without_own_fields(record.result))
            return Report(result, list(record.warnings or ()), record.received)
        if trouble:
            self._raise_if_not_about_the_task()
        else:
            messages = " ".join(error.message for error in errors[:_MAX_NAMED])
            trouble = f"printed no usable result ({messages.rstrip('.')})"
        return self.failure(f"{self._title} {trouble}.")

    def failure(self, cause: str) -> Report:
        texts = (self._printed.last_words, self._ended.output)
        ends = [self._clean(text)[-_END_OF_THE_OUTPUT:] for text in texts if text.strip()]
        error = "\n".join([self._clean(cause), *ends])
        fields = {"status": ResultStatus.FAILURE.value, "task_name": self._ref, "error": error}
        return Report(self._with_denials(Result(fields)), [], is_the_agents_own=False)

    def about_denials(self) -> str:
        """Empty if it had all the permissions that it wanted."""
        denied = list(dict.fromkeys(self._printed.run.denied if self._printed.run else ()))
        if not denied:
            return ""
        named = "; ".join(one_line(self._clean(what), 80) for what in denied[:_MAX_NAMED])
        return f"It was denied permission ({named}), which [work] args can grant."

    def _clean(self, text: str) -> str:
        return self._run.scrubber.text(printable(text[-10 * _END_OF_THE_OUTPUT :])).strip()

    def _read(self) -> Submission:
        first = None
        with self._run.workspace(self._tree.root) as workspace:
            for document in self._printed.readings():
                document = replace(document, implied_task=self._ref)
                submission = prepare(workspace, document, Options(verify=True))
                if not submission.checked.errors:
                    return submission
                first = first or submission
        assert first
        return first

    def _trouble(self) -> str | None:
        """To follow the agent's name."""
        run = self._printed.run
        settings = self._run.settings
        exit_code = self._ended.exit_code
        if exit_code is None and not (self._printed.has_finished or self._lingers_after_a_result):
            if self._has_fallen_silent:
                return f"printed nothing for {settings.idle_timeout:g} s"
            return f"timed out after {settings.timeout:g} s"
        if run and run.error and not (run.error == CUT_OFF and exit_code != 0):
            return f"did not finish: {one_line(run.error, 300).rstrip('.')}"
        return f"exited with {exit_code}" if exit_code else None

    def _raise_if_not_about_the_task(self) -> None:
        if self._is_over_budget:
            raise OverBudget
        run = self._printed.run
        exit_code = self._ended.exit_code
        from_its_service = self._error_from_its_service()
        error = from_its_service or self._last_lines()
        if self._printed.agent and exit_code:
            error = f"{error} {self._printed.agent.error_for(exit_code)}".strip()
        shown = one_line(self._clean(error), 300)
        now = datetime.now().astimezone()
        until = (run and run.resets_at) or refusals.reset_in(error, now)
        until = until if until and until > time.time() else None

        if run and run.resets_at:
            raise Unavailable(shown, until, is_known_to_pass=True)
        if refusals.is_a_lack_of_credit(error, now):
            raise UsageError(f"{self._title} has no credit: {shown}", code="no-credit")
        if refusals.is_a_limit_or_an_outage(error):
            raise Unavailable(shown, until, is_known_to_pass=True)
        if refusals.is_a_missing_login(error):
            raise UsageError(f"{self._title} is not logged in: {shown}", code="not-logged-in")
        if from_its_service and refusals.is_a_bad_request(error):
            raise UsageError(f"{self._title}'s service refuses it: {shown}", code="refused")
        if from_its_service:
            raise Unavailable(shown, until, is_known_to_pass=False)
        if exit_code in CANNOT_START and not self._printed.tail.strip():
            raise UsageError(f"{self._title} could not start: {shown}", code="not-installed")

    def _error_from_its_service(self) -> str:
        run = self._printed.run
        if run is None:
            return ""
        if run.error in (None, CUT_OFF):
            return run.retrying
        return "" if refusals.is_a_lack_of_room(str(run.error)) else str(run.error)

    def _last_lines(self) -> str:
        """Only the very end counts. Anything before that may be the output of the task's tests."""
        if self._ended.exit_code is None:
            return ""
        tail = self._printed.tail.strip()
        lines = tail.splitlines()[-1:] if self._printed.run is None else []
        errors = self._ended.output.strip().splitlines()
        lines += errors[-1:] if tail else errors[-10:]
        return " ".join(line for line in lines if not _FROM_A_TEST.search(line))

    def _with_denials(self, result: Result) -> Result:
        if not self.about_denials() or result.status is ResultStatus.SUCCESS:
            return result
        return Result(result.fields | {"error": f"{self.about_denials()} {result.reason}".strip()})


def _usage_stated_in(result: Result) -> Usage:
    stated: JsonObject = {name: result.figure(name) for name in Usage.__struct_fields__}
    stated["model"] = (result.fields.get("metadata") or {}).get("model")
    return Usage(**stated)


def _without_own_fields(result: Result) -> Result:
    """The runner knows better which attempt this is, and never sends one twice."""
    fields = {name: value for name, value in result.fields.items() if name != "result_id"}
    if metadata := fields.get("metadata"):
        fields["metadata"] = {name: metadata[name] for name in metadata if name != "attempt"}
    return Result(fields)
