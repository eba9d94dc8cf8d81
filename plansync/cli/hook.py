"""Read a Stop or SubagentStop event, and apply the result in the last message.

`plansync init --claude-code` sets this up. Its own failures never block the agent."""

import json

from plansync.agents.claude_code import answer
from plansync.cli.arguments import Arguments, Parser, chunks_of
from plansync.cli.output import Output


def arguments(parser: Parser) -> None:
    parser.add_argument("agent", choices=["claude-code"])


def run(args: Arguments, out: Output) -> int:
    event = b"".join(chunks_of("-"))
    reply = answer(event, at=args.at, lock_timeout=args.lock_timeout)
    if out.as_json:
        out.json(reply)
    elif reply:
        out.say(json.dumps(reply))
    return 0
