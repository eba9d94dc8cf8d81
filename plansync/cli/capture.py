"""Record the response of a workflow step or hook, and decide whether to go on.

  echo '{status: success, message: Built}' |
    plansync capture --run r1 --phase build --step compile

The decision is continue, check_in or stop; [autonomy] in plansync.toml sets it."""

from collections.abc import Iterator

from plansync.cli.arguments import Arguments, Parser, chunks_of, project_of, whole_number
from plansync.cli.output import Output
from plansync.cli.receipts import acceptance, refusal
from plansync.engine.receipts import CaptureReceipt
from plansync.workflow.entries import Decision

_EXIT_CODE_BY_DECISION: dict[str | None, int] = {
    Decision.CHECK_IN: 13,
    Decision.STOP: 14,
}


def arguments(parser: Parser) -> None:
    parser.add_argument(
        "--run",
        required=True,
        metavar="ID",
        help="any name; the first response starts the run",
    )
    parser.add_argument("--phase", required=True, help="any name")
    parser.add_argument("--step", required=True, metavar="NAME", help="the step's or hook's name")
    parser.add_argument("--hook", choices=("pre", "post"), help="this is a hook of the phase")
    parser.add_argument(
        "--attempt",
        type=whole_number,
        metavar="N",
        help="default: one more than the step's last",
    )
    parser.add_argument(
        "--duration-ms",
        type=whole_number,
        metavar="N",
        help="how long the step took",
    )
    parser.flag("--last", "this is the phase's last step")
    parser.add_argument("--task", help="also count the response as this task's result")
    parser.plan_option("the plan of --task")
    parser.add_argument("--workflow", metavar="ID", help="the workflow's name, for the report")
    parser.add_argument("--work", metavar="ID", help="the work item, for the report")
    parser.add_argument("--target", help="what is being worked on, for the report")
    parser.flag("--exit-status", "exit with 13 for check_in, 14 for stop")


def run(args: Arguments, out: Output) -> int:
    project = project_of(args)
    receipt = project.capture(
        chunks_of("-"),
        run=args.run,
        phase=args.phase,
        step=args.step,
        hook=args.hook,
        attempt=args.attempt,
        duration_ms=args.duration_ms,
        last=args.last,
        task=args.task,
        plan=args.plan,
        workflow=args.workflow,
        work=args.work,
        target=args.target,
    )
    if args.exit_status and not receipt.exit_code:
        receipt = receipt._replace(exit_code=_EXIT_CODE_BY_DECISION.get(receipt.decision, 0))

    if out.as_json:
        out.json(receipt)
    elif receipt.errors:
        out.complain(refusal(receipt))
    else:
        out.say(_describe(receipt))
    return receipt.exit_code


def _describe(receipt: CaptureReceipt) -> Iterator[str]:
    response = receipt.response
    if response:
        reported = f"{response['step_id']} reported {response['status']}"
        yield f"{receipt.decision}: {reported} (attempt {response['attempt']})"
    for reason in receipt.reasons:
        yield f"  {reason}"

    if receipt.record:
        yield f"  record: {receipt.record}"
    else:
        yield f"Queued in {receipt.kept}."

    task_receipt = receipt.result
    for warning in receipt.warnings:
        is_shown_below = task_receipt is not None and warning in task_receipt.warnings
        if not is_shown_below:
            yield f"  warning: {warning}"
    if task_receipt:
        yield from acceptance(task_receipt)
