"""A result as it arrives, sorted by validation into valid and invalid."""

from typing import NamedTuple

from plansync.engine.submission import Submission, submission_of
from plansync.engine.targets import Names
from plansync.engine.workspace import Workspace
from plansync.errors import Note
from plansync.results.checked import Checked
from plansync.results.document import Document
from plansync.results.result import check_result


class Options(NamedTuple):
    """Those of `plansync apply`."""

    plan: str | None = None
    strict: bool = False
    verify: bool = False
    dry_run: bool = False
    delivery: str | None = None  # Names the event that brought the result, which may fire twice.
    whole: bool = False


class Valid(NamedTuple):
    text: str
    checked: Checked
    submission: Submission
    names: Names


class Invalid(NamedTuple):
    text: str
    checked: Checked
    errors: list[Note]


Arrival = Valid | Invalid


def validate(workspace: Workspace, document: Document, options: Options) -> Arrival:
    checked = check_result(document, workspace.scrubber)
    if checked.errors:
        return Invalid(document.text, checked, checked.errors)
    submission = submission_of(
        workspace,
        checked,
        text=document.text,
        delivery=options.delivery,
        keeps_to_plan=bool(options.plan),
    )._replace(is_whole=options.whole)
    if options.strict and submission.warnings:
        return Invalid(document.text, checked, submission.warnings)
    return Valid(document.text, checked, submission, Names(checked, options.plan, options.strict))
