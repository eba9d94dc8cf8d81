"""Pack each day older than retention_days into logs/archive/. No metric changes."""

from plansync.cli.arguments import Arguments, Parser, project_of
from plansync.cli.output import Output
from plansync.cli.terminal import progress_bar
from plansync.errors import StorageError
from plansync.text import count


def arguments(parser: Parser) -> None:
    parser.flag("--dry-run", "list the days; write nothing")


def run(args: Arguments, out: Output) -> int:
    with progress_bar("Archiving") as progress:
        done = project_of(args).archive(dry_run=args.dry_run, progress=progress)
    headline = f"{'Would archive' if done.dry_run else 'Archived'} {count(len(done.days), 'day')}."
    out.result(done, [headline, *(f"  {day}" for day in done.days)])
    out.warn(done.warnings)
    return (
        StorageError.exit_code if any(note.code == "not-archived" for note in done.warnings) else 0
    )
