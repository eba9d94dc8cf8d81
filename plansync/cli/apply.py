"""Record results: tick the box, update STATE.md and say what to do next.

  plansync apply <<'EOF'
  status: success              # or failure, or blocked
  task_name: "Task 2: Add login"
  verification: {command: pytest -q, exit_code: 0}
  evidence: Added the form and its tests.
  EOF

Input is YAML, JSON, JSON Lines, a `---` stream, or one fenced block in prose.
Exit 0: recorded. 1: invalid. 3: no single task matches. 75: busy, and queued."""

import gc

from plansync.cli.arguments import Arguments, Parser, chunks_of, project_of
from plansync.cli.output import Output
from plansync.cli.receipts import acceptance, refusal
from plansync.errors import StorageError

_ROUTE_CODES = {"retry": 10, "reorder": 11, "escalate": 12}


def arguments(parser: Parser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="where to read (default: standard input)"
    )
    parser.plan_option()
    parser.flag("--dry-run", "validate and print the diff; write nothing")
    parser.flag("--strict", "refuse a result that has warnings")
    parser.flag("--verify", "let the [verify] command in plansync.toml decide a success")
    parser.flag("--exit-status", "exit with 10 for retry, 11 for reorder, 12 for escalate")


def run(args: Arguments, out: Output) -> int:
    return max([_apply(name, args, out) for name in args.files or ["-"]])


def _apply(name: str, args: Arguments, out: Output) -> int:
    options = {option: getattr(args, option) for option in ("plan", "strict", "verify", "dry_run")}
    highest = 0
    try:
        for receipt in project_of(args).apply_stream(chunks_of(name), **options):
            if args.exit_status and not receipt.exit_code:
                receipt = receipt._replace(exit_code=_ROUTE_CODES.get(receipt.route or "", 0))
            if out.as_json:
                out.json(receipt)
            elif receipt.errors:
                out.complain(refusal(receipt))
            else:
                out.say(acceptance(receipt))
            highest = max(highest, receipt.exit_code)
            gc.enable()  # A stream may run for hours.
    except StorageError as error:
        return max(highest, out.fail(error))
    return highest
