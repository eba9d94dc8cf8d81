"""`plansync check`."""

import os
import posixpath

from msgspec.structs import replace

from plansync.api import Project
from plansync.checks.findings import Finding, Severity
from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.core.checkout import checkout_of
from plansync.core.errors import InvalidInput, UsageError
from plansync.core.git import Repository
from plansync.core.text import count


def check_arguments(parser: Parser) -> None:
    """Find where plans, records and derived files disagree. Changes nothing.

    Exit 1 if there are errors. Unfinished work and old ticks are never findings.
    """
    parser.flag("--staged", "check what is about to be committed")
    parser.add_argument("--since", metavar="REV", help="compare with REV instead of HEAD")
    parser.flag("--strict", "treat warnings as errors")
    parser.flag("--auto", "check every project here: what is staged, or else the branch")
    parser.plan_option()


def run_check(args: Arguments, out: Output) -> int:
    if args.auto:
        findings = _of_every_project(args)
    else:
        findings = project_of(args).check(
            staged=args.staged, since=args.since, strict=args.strict, plan=args.plan
        )
    errors = [finding for finding in findings if finding.severity == Severity.ERROR]

    lines = [str(finding) for finding in findings]
    if findings or not (args.staged or args.auto):  # A hook with nothing to say stays silent.
        error_count = count(len(errors), "error")
        warning_count = count(len(findings) - len(errors), "warning")
        lines.append(f"plansync check: {error_count}, {warning_count}.")
    out.result({"findings": findings}, lines)

    if errors:
        return InvalidInput.exit_code
    return 0


def _of_every_project(args: Arguments) -> list[Finding]:
    from plansync.checks.check import scope_in

    checkout = checkout_of(os.getcwd())
    if checkout is None or args.staged or args.since or args.plan:
        raise UsageError("--auto needs a git repository, and no --staged, --since or --plan.")
    scope = scope_in(Repository(checkout.top, checkout.top))
    findings = []
    for folder in scope.folders:
        project = Project.open(os.path.join(checkout.top, folder), at=args.at)
        for finding in project.check(staged=True, since=scope.since, strict=args.strict):
            findings.append(replace(finding, file=posixpath.join(folder, finding.file)))
    return findings
