"""What a command costs: the modules that it loads, and the memory that it keeps."""

import json
import subprocess
import sys

import pytest

from tests.support import NOW, box_plan, result

HEAVY_LIBRARIES = {"rich", "jinja2", "mcp", "markdown_it", "tenacity", "importlib.metadata"}

POLLS = 200
CYCLES = 300_000

# Each of these runs the real entry point, and takes the place of its pause between two polls.
COUNT_LIVE_OBJECTS = f"""
import gc, itertools, sys, time
from plansync.cli.main import run

polls = itertools.count(1)

def pause(seconds):
    gc.collect()
    print(len(gc.get_objects()), flush=True)
    if next(polls) == {POLLS}:
        sys.exit()

time.sleep = pause
run()
"""

DROP_CYCLES = f"""
import gc, sys, time
from plansync.cli.main import run

def pause(seconds):
    for _ in range({CYCLES}):
        cycle = []
        cycle.append(cycle)
    print(len(gc.get_objects()), flush=True)
    sys.exit()

time.sleep = pause
run()
"""


def run_python(project, *arguments, input=""):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=project.root, input=input, capture_output=True, text=True, check=True
    )


def test_apply_imports_none_of_the_heavy_libraries(project):
    project.apply(1)
    arguments = ["-X", "importtime", "-m", "plansync", "apply"]
    process = run_python(project, *arguments, input=json.dumps(result(2)))

    imported = set()
    for line in process.stderr.splitlines():
        _, _, module = line.rpartition("|")
        imported.add(module.strip())
    assert "ruamel.yaml" in imported
    assert not imported & HEAVY_LIBRARIES


@pytest.fixture
def all_claimed(empty):
    empty.write("PLAN.md", box_plan(2))
    empty.apply(1)
    empty.api().next(claim="alice")
    return empty


def object_counts(project, script, *options):
    process = run_python(project, "-c", script, "next", "--wait", "1000", "--at", NOW, *options)
    return [int(line) for line in process.stdout.split()]


@pytest.mark.parametrize("options", [[], ["--claim", "bob"]])
def test_polling_keeps_no_objects_alive(all_claimed, options):
    counts = object_counts(all_claimed, COUNT_LIVE_OBJECTS, *options)
    assert len(counts) == POLLS

    # Caches fill during the first half. After that, one object a poll is too many.
    half = POLLS // 2
    assert counts[-1] - counts[half] < half // 2


def test_the_garbage_collector_runs_while_a_command_waits(all_claimed):
    (count,) = object_counts(all_claimed, DROP_CYCLES)
    assert count < CYCLES // 2
