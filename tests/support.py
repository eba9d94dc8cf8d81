"""A real project folder, and short ways to drive plansync and git in it."""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import yaml

from plansync import Project

REPOSITORY = Path(__file__).resolve().parent.parent
FIXTURES = REPOSITORY / "fixtures"
PLANSYNC = [sys.executable, "-m", "plansync"]
NOW, DAY = "2026-03-04T10:00:00+00:00", "2026-03-04"
DATED = f" (completed {DAY})"
# Joined here so that secret scanners do not take this file for a leak.
GITHUB_KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def box_plan(count):
    return "# Plan\n\n" + "".join(f"- [ ] Task {n}: Build part {n}\n" for n in range(1, count + 1))


def xml_plan(count, front=""):
    tasks = "".join(
        f'<task type="auto">\n  <name>Task {n}: Build part {n}</name>\n  <action>Do it.</action>\n</task>\n\n'
        for n in range(1, count + 1)
    )
    return (f"---\n{front}\n---\n\n" if front else "") + f"<tasks>\n\n{tasks}</tasks>\n"


def result(task, status="success", **fields):
    """A result that draws no warning."""
    usual = {"evidence": "Built it.", "verification": {"command": "make test", "exit_code": 0}}
    return {
        "status": status,
        "task_name": str(task),
        **(usual if status == "success" else {"error": "It broke."}),
        **fields,
    }


def codes(notes):
    return [note["code"] if isinstance(note, dict) else note.code for note in notes]


def _bytes(given):
    if isinstance(given, dict):
        given = json.dumps(given)
    return given.encode() if isinstance(given, str) else given


class Sandbox:
    def __init__(self, root):
        self.root = Path(os.path.realpath(root))
        self.root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, path):
        return self.root / path

    def write(self, path, content):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_bytes(_bytes(content))
        return self

    def read(self, path="PLAN.md"):
        return (self / path).read_bytes().decode()

    def replace(self, old, new, path="PLAN.md"):
        assert old in self.read(path)
        self.write(path, self.read(path).replace(old, new))

    def files(self):
        """Every file of the user's, and of the logs, with its bytes."""
        found = {path.relative_to(self.root).as_posix(): path for path in self.root.rglob("*")}
        return {
            name: path.read_bytes()
            for name, path in found.items()
            if path.is_file() and name.split("/")[0] not in (".git", ".plansync")
        }

    def records(self):
        """Read with another YAML library than the one that wrote them."""
        texts = [path.read_bytes() for path in self.root.glob("logs/executions/*/*.yaml")]
        for path in self.root.glob("logs/archive/*.tar.gz"):
            with tarfile.open(path) as archive:
                texts += [archive.extractfile(member).read() for member in archive]
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        found = [record for text in texts for record in yaml.load_all(text, loader)]
        return sorted(found, key=lambda record: record["sequence"])

    def api(self, at=NOW, **options):
        return Project.open(self.root, at=datetime.fromisoformat(at), **options)

    def apply(self, task, status="success", at=NOW, **fields):
        return self.api(at).apply(result(task, status, **fields))

    def states(self):
        return [task.state for task in self.api().tasks()]

    def start(self, *arguments, input=b"", **options):
        """A running process that has its input already."""
        with tempfile.TemporaryFile() as given:
            given.write(_bytes(input))
            given.seek(0)
            pipes = {"stdin": given, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            command = [*PLANSYNC, "--at", NOW, *map(str, arguments)]
            return subprocess.Popen(command, cwd=self.root, encoding="utf-8", **pipes | options)

    def run(self, *arguments, input=b"", code=0, **options):
        """Standard output and standard error together."""
        return "".join(self._finish(self.start(*arguments, input=input, **options), code))

    def json(self, *arguments, input=b"", code=0):
        answer = json.loads(self._finish(self.start(*arguments, "--json", input=input), code)[0])
        assert answer["schema"] == 1
        return answer

    @staticmethod
    def _finish(process, code):
        out, err = process.communicate(timeout=120)
        assert process.returncode == code, out + err
        assert "Traceback" not in err
        return out, err

    def shell(self, script, code=0):
        done = subprocess.run(
            ["sh", "-c", script], cwd=self.root, capture_output=True, encoding="utf-8"
        )
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done.stdout + done.stderr

    def git(self, *arguments, code=0):
        done = subprocess.run(
            ["git", *map(str, arguments)], cwd=self.root, capture_output=True, text=True
        )
        assert code in (None, done.returncode), done.stdout + done.stderr
        return done.stdout + done.stderr

    def commit(self, *options, code=0):
        self.git("add", "-A")
        return self.git("commit", "-qm", "Work", *options, code=code)

    def start_repository(self):
        """With the hook and the merge driver, and everything committed."""
        self.git("init", "-q", "-b", "main")
        self.api().init()
        self.commit("--no-verify")
        return self

    def worktree(self, name):
        self.git("worktree", "add", "-q", "-b", name, self.root.parent / name)
        return Sandbox(self.root.parent / name)

    @contextmanager
    def branch(self, name, start="main"):
        self.git("checkout", "-q", "-b", name, start)
        yield
        self.commit("--no-verify")
        self.git("checkout", "-q", "main")


@contextmanager
def scratch():
    """A sandbox for one example of a property test."""
    with tempfile.TemporaryDirectory() as folder:
        yield Sandbox(Path(folder) / "project")
