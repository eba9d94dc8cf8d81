"""Print the JSON Schema of a result, a step's response, or session data."""

import json

from plansync.agents.schemas import SCHEMAS, STRICT_RESULT
from plansync.cli.arguments import Arguments, Parser
from plansync.cli.output import Output
from plansync.errors import UsageError


def arguments(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", choices=list(SCHEMAS), default="result")
    parser.flag("--strict", "print the result's schema in the form that structured output needs")


def run(args: Arguments, out: Output) -> int:
    if args.strict:
        if args.name != "result":
            raise UsageError("Only the result has a strict schema.")
        out.raw(json.dumps(STRICT_RESULT, indent=2) + "\n")  # Any further key would be refused.
        return 0
    schema = SCHEMAS[args.name]
    out.result(schema, json.dumps(schema, indent=2))
    return 0
