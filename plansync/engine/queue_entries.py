"""The format of a queue entry. Format 1 stores lists, and only this module knows their order."""

import json
from typing import Any, NamedTuple

from plansync.engine.submission import Submission
from plansync.engine.targets import Pinned
from plansync.errors import InvalidInput, Note
from plansync.history.records import Verification
from plansync.history.rows import TaskAddress
from plansync.plans.model import Identity
from plansync.results.model import Result
from plansync.text import JsonObject
from plansync.workflow.steps import Response, Step

FORMAT = 1

_SUBMISSION_FIELDS = (
    "id",
    "at",
    "result",
    "digest",
    "result_key",
    "warnings",
    "received",
    "verification",
    "may_be_echo",
    "keeps_to_plan",
)


class PinnedResult(NamedTuple):
    submission: Submission
    tasks: Pinned


class Entry(NamedTuple):
    """A result, a workflow step's response, or a response that also counts as a result."""

    result: PinnedResult | None
    response: Response | None = None

    def encode(self) -> bytes:
        fields: JsonObject = {"format": FORMAT, "result": None, "response": self.response}
        if self.result:
            submission, tasks = self.result
            fields["result"] = [_store_submission(submission), _store_tasks(tasks)]
        return json.dumps(fields).encode()

    @staticmethod
    def decode(text: str) -> "Entry":
        try:
            fields = json.loads(text)
            return Entry(_restore_result(fields["result"]), _restore_response(fields["response"]))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InvalidInput("The queue entry is damaged.") from error


def _store_submission(submission: Submission) -> list[Any]:
    fields = submission._asdict()
    fields["result"] = submission.result.fields
    if submission.verification:
        fields["verification"] = submission.verification.to_fields()
    return [fields[name] for name in _SUBMISSION_FIELDS]


def _store_tasks(tasks: Pinned) -> list[Any]:
    return [tasks.address.plan, tasks.address.task, tasks.blockers, tasks.warnings]


def _restore_result(stored: list[Any] | None) -> PinnedResult | None:
    if not stored:
        return None
    submission, tasks = stored
    return PinnedResult(_restore_submission(submission), _restore_tasks(tasks))


def _restore_submission(stored: list[Any]) -> Submission:
    fields = dict(zip(_SUBMISSION_FIELDS, stored, strict=True))
    fields["result"] = Result(fields["result"])
    fields["warnings"] = [Note(*warning) for warning in fields["warnings"]]
    fields["verification"] = Verification.from_fields(fields["verification"])
    return Submission(**fields)


def _restore_tasks(stored: list[Any]) -> Pinned:
    plan, task, blockers, warnings = stored
    return Pinned(
        address=TaskAddress(plan, Identity(*task)),
        blockers=[TaskAddress(path, Identity(*blocker)) for path, blocker in blockers],
        warnings=[Note(*warning) for warning in warnings],
    )


def _restore_response(stored: list[Any] | None) -> Response | None:
    if not stored:
        return None
    record_id, at, step, data, received = stored
    return Response(record_id, at, Step(*step), data, received)
