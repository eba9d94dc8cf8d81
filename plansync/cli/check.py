"""Find where plans, records and derived files disagree. Changes nothing.

Exit 1 if there are errors. Unfinished work and old ticks are never findings."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.text import count


def arguments(parser: Parser) -> None:
    parser.flag("--staged", "check what is about to be committed")
    parser.add_argument("--since", metavar="REV", help="compare with REV instead of HEAD")
    parser.flag("--strict", "treat warnings as errors")


def run(args: Arguments, out: Output) -> int:
    findings = project_of(args).check(staged=args.staged, since=args.since, strict=args.strict)
    errors = sum(finding.severity == "error" for finding in findings)
    lines = [str(finding) for finding in findings]
    if findings or not args.staged:  # A hook with nothing to say stays silent.
        lines.append(
            f"plansync check: {count(errors, 'error')}, {count(len(findings) - errors, 'warning')}."
        )
    out.result({"findings": findings}, lines)
    return int(errors > 0)
