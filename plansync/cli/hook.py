"""Read an agent's stop event, and apply the result in its last message.

`plansync init --claude-code` and the like set this up. Its own failures never
block the agent."""

import json

from plansync import executors
from plansync.agents.stop_hook import answer
from plansync.cli.arguments import Arguments, Parser, chunks_of
from plansync.cli.output import Output


def arguments(parser: Parser) -> None:
    parser.add_argument("agent", choices=sorted(executors.WITH_HOOKS))


def run(args: Arguments, out: Output) -> int:
    event = b"".join(chunks_of("-"))
    reply = answer(executors.AGENTS[args.agent], event, at=args.at, lock_timeout=args.lock_timeout)
    if out.as_json:
        out.json(reply)
    elif reply:
        out.say(json.dumps(reply))
    return 0
