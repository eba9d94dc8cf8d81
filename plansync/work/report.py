"""From how an agent's run ended to a result. A run that gave no usable one is a failure."""

import time
from datetime import datetime
from typing import NamedTuple

from plansync.engine import arrivals
from plansync.engine.arrivals import Options, Valid
from plansync.engine.processes import Ended
from plansync.engine.verify import CANNOT_START
from plansync.engine.workspace import Workspace
from plansync.errors import Note, UsageError
from plansync.executors import refusals
from plansync.executors.agent import CUT_OFF
from plansync.results.model import Result, ResultStatus
from plansync.text import one_line, printable
from plansync.work.printed import Printed
from plansync.work.stops import Limited

_END_OF_THE_OUTPUT = 1500
_MAX_NAMED = 3


class Report(NamedTuple):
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
        """Raises where the trouble is not the task's."""
        arrival = self._read(ref)
        trouble = self._trouble(timeout)
        if isinstance(arrival, Valid):
            submission = arrival.submission
            if not (trouble and submission.result.status is ResultStatus.SUCCESS):
                result = self._with_denials(_without_own_fields(submission.result))
                return Report(result, submission.warnings, submission.received)
        if trouble:
            self._raise_if_not_about_the_task()
        elif isinstance(arrival, arrivals.Invalid):
            errors = " ".join(error.message for error in arrival.errors[:_MAX_NAMED])
            trouble = f"printed no usable result ({errors.rstrip('.')})"
        return self.failure(f"{self._title} {trouble}.", ref)

    def failure(self, cause: str, ref: str) -> Report:
        texts = (self._printed.last_words, self._ended.output)
        ends = [self._clean(text)[-_END_OF_THE_OUTPUT:] for text in texts if text.strip()]
        error = "\n".join([self._clean(cause), *ends])
        result = Result({"status": ResultStatus.FAILURE.value, "task_name": ref, "error": error})
        return Report(self._with_denials(result), [], is_the_agents_own=False)

    def _clean(self, text: str) -> str:
        return self._workspace.scrubber.text(printable(text[-10 * _END_OF_THE_OUTPUT :])).strip()

    def _read(self, ref: str) -> arrivals.Arrival:
        options = Options(verify=True)
        first = None
        for document in self._printed.readings():
            arrival = arrivals.validate(
                self._workspace, document._replace(implied_task=ref), options
            )
            if isinstance(arrival, Valid):
                return arrival
            first = first or arrival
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
        if refusals.is_a_limit(error) or (run and run.resets_at):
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
