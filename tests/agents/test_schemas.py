import io
import json
import re

import pytest
import yaml
from jsonschema import Draft202012Validator

from plansync import InvalidInput
from plansync.agents.schemas import SCHEMAS
from tests.support import DATED, FIXTURES

INPUTS = yaml.safe_load((FIXTURES / "inputs/schemas.yaml").read_text())
INPUTS["result"]["valid"] += [
    yaml.safe_load(path.read_text()) for path in sorted(FIXTURES.glob("demo/results/*"))
]
INPUTS["response"]["valid"] += [
    step["response"] for step in yaml.safe_load((FIXTURES / "workflow/run.yaml").read_text())
]


def is_accepted(api, name, data):
    if name == "result":
        return api.apply(data, dry_run=True).exit_code != 1
    if name == "response":
        return api.capture(data, run="r", phase="p", step="s").outcome == "recorded"
    try:
        return bool(api.write_feedback(io.BytesIO(json.dumps(data).encode())))
    except InvalidInput:
        return False


@pytest.mark.parametrize("name", SCHEMAS)
def test_the_schema_and_the_reader_agree(project, name):
    schema = json.loads(project.run("schema", name))
    Draft202012Validator.check_schema(schema)
    for verdict, inputs in INPUTS[name].items():
        for data in inputs:
            assert Draft202012Validator(schema).is_valid(data) == (verdict == "valid"), data
            assert is_accepted(project.api(), name, data) == (verdict == "valid"), data


def test_the_example_in_the_instructions_runs(project):
    text = project.write("src/login.py", "").run("instructions")
    assert text.count("\n") < 30
    assert "attempt" not in text
    ref = project.shell(re.search(r"`(plansync next.*?)`", text)[1]).split()[0]
    printed = project.shell(re.search(r"```sh\n(.*?)```", text, re.S)[1].replace("THE_REF", ref))
    assert printed.startswith("Done: Task 1")
    assert "warning" not in printed
    assert DATED[:11] in project.read()
