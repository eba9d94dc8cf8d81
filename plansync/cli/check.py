"""Find where plans, records and derived files disagree. Changes nothing.

Exit 1 if there are errors. Unfinished work and old ticks are never findings."""

from plansync.checks.findings import Severity
from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.errors import InvalidInput
from plansync.text import count


def arguments(parser: Parser) -> None:
    parser.flag("--staged", "check what is about to be committed")
    parser.add_argument("--since", metavar="REV", help="compare with REV instead of HEAD")
    parser.flag("--strict", "treat warnings as errors")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    findings = project.check(staged=args.staged, since=args.since, strict=args.strict)
    errors = [finding for finding in findings if finding.severity == Severity.ERROR]

    lines = [str(finding) for finding in findings]
    if findings or not args.staged:  # A hook with nothing to say stays silent.
        error_count = count(len(errors), "error")
        warning_count = count(len(findings) - len(errors), "warning")
        lines.append(f"plansync check: {error_count}, {warning_count}.")
    out.result({"findings": findings}, lines)

    if errors:
        return InvalidInput.exit_code
    return 0
