"""What release 0.1.0 wrote and said. fixtures/releases/README.md describes it."""

import json
import shlex
import sys

from fixtures.releases import stored
from tests.support import FIXTURES, Sandbox

RELEASE = FIXTURES / "releases/0.1.0"


def pinned(name):
    return json.loads((RELEASE / f"{name}.json").read_bytes())


def restored(folder, scene="waiting"):
    return Sandbox(stored.restore(RELEASE, scene, folder.resolve(), sys.executable))


def assert_same_answer(project, question, released):
    """The command answers as the release did. It may give more fields."""
    printed = project.json(*shlex.split(question), code=released["exit_code"])
    answer = stored.read_answer(json.dumps(printed), project.root.parent)
    answer = _without_new_fields(answer, released["json"])
    # As text, so that the order of keys counts, and so does 1 against 1.0.
    assert json.dumps(answer, indent=1) == json.dumps(released["json"], indent=1), question


def _without_new_fields(value, released):
    if isinstance(value, dict) and isinstance(released, dict):
        return {
            key: _without_new_fields(item, released[key])
            for key, item in value.items()
            if key in released
        }
    if isinstance(value, list) and isinstance(released, list) and len(value) == len(released):
        return list(map(_without_new_fields, value, released))
    return value
