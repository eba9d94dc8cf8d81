"""Print the JSON Schema of a result, a step's response, or session data."""

import json

from plansync.agents.schemas import SCHEMAS
from plansync.cli.arguments import Arguments, Parser
from plansync.cli.output import Output


def arguments(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", choices=list(SCHEMAS), default="result")


def run(args: Arguments, out: Output) -> int:
    schema = SCHEMAS[args.name]
    out.result(schema, json.dumps(schema, indent=2))
    return 0
