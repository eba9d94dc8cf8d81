"""Read a Stop or SubagentStop event, and apply the result in the last message.

`plansync init --claude-code` sets this up. Its own failures never block the agent."""

import json

from plansync.agents.claude_code import answer
from plansync.cli.arguments import Arguments, Parser, chunks_of
from plansync.cli.output import Output


def arguments(parser: Parser) -> None:
    parser.add_argument("agent", choices=["claude-code"])


def run(args: Arguments, out: Output) -> int:
    reply = answer(b"".join(chunks_of("-")), at=args.at, lock_timeout=args.lock_timeout)
    out.result(reply, json.dumps(reply) if reply else "")
    return 0
