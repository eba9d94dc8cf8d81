"""Pack each day older than retention_days into logs/archive/. No metric changes."""

from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.terminal import progress_bar
from plansync.engine.receipts import Archived
from plansync.errors import StorageError
from plansync.text import count


def arguments(parser: Parser) -> None:
    parser.flag("--dry-run", "list the days; write nothing")


def run(args: Arguments, out: Output) -> int:
    with progress_bar("Archiving") as progress:
        project = project_of(args)
        archived = project.archive(dry_run=args.dry_run, progress=progress)
    out.result(archived, _describe(archived))
    out.warn(archived.warnings)
    if any(warning.code == "not-archived" for warning in archived.warnings):
        return StorageError.exit_code
    return 0


def _describe(archived: Archived) -> Iterator[str]:
    days = count(len(archived.days), "day")
    if archived.dry_run:
        yield f"Would archive {days}."
    else:
        yield f"Archived {days}."
    for day in archived.days:
        yield f"  {day}"
