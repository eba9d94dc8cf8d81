"""The arguments and JSON fields of the release. Only compatible additions are allowed."""

import json
import shlex

import pytest

from fixtures.releases import command_surface, stored
from tests.release.fixture import pinned

ARGUMENTS = pinned("surface/arguments")


def still_accepts(current, released):
    """Whether every use of the released argument is a valid use of the current one."""
    if current["takes_value"] != released["takes_value"]:
        return False
    if current["required"] and not released["required"]:
        return False
    if released["repeated"] and not current["repeated"]:
        return False
    if current["choices"] is None:
        return True
    return released["choices"] is not None and set(released["choices"]) <= set(current["choices"])


@pytest.mark.parametrize("command", ARGUMENTS)
def test_a_command_only_gains_optional_arguments(empty, command):
    released = ARGUMENTS[command]
    current = command_surface.arguments(command, empty.run(*command.split(), "--help"))
    for name, argument in released.items():
        assert still_accepts(current[name], argument), name
    for name in current.keys() - released.keys():
        assert not current[name]["required"], name


def test_every_json_field_is_still_printed_in_its_order(released):
    stored.tick_by_hand(released.root)
    for call in pinned("surface/json-fields"):
        arguments = shlex.split(call["command"])
        answer = released.json(*arguments, input=json.dumps(call["input"]), code=call["exit_code"])
        fields = command_surface.json_fields(answer)
        assert [field for field in fields if field in call["fields"]] == call["fields"], arguments
