"""Times whole processes, in turns, and prints medians as ratios. Arguments pick rows by name."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from tests.bench.results import result_text

ROUNDS, SLOW_ROUNDS, STREAM = 21, 3, 500
PLANSYNC = os.path.join(os.path.dirname(sys.executable), "plansync")
BASELINE = "the four imports"


@dataclass
class Row:
    name: str
    prepare: (
        Callable  # Takes the round's number, and returns the command, its folder and its input.
    )
    target: float | None = None
    against: str = BASELINE
    rounds: int = ROUNDS
    results: int = 1
    samples: list = field(default_factory=list)

    @property
    def seconds(self):
        return median(seconds for seconds, _ in self.samples) / self.results


def timed(command, folder, text=""):
    """Seconds and peak MiB."""
    with tempfile.TemporaryFile() as given:
        given.write(text.encode())
        given.seek(0)
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdin=given, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    if status:
        raise SystemExit(f"{command} failed in {folder}")
    return seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


class Bench:
    def __init__(self, home):
        self.home = home

    def project(self, kind, copy=""):
        folder = self.home / (kind + copy)
        if not folder.exists():
            print(f"Building {folder.name} …", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "tests.bench.projects", folder, kind], check=True)
        return folder

    def apply(self, kind):
        return lambda turn: ([PLANSYNC, "apply"], self.project(kind), result_text(turn + 1))

    def read(self, verb):
        return lambda turn: ([PLANSYNC, verb, "--json"], self.project("tasks-50"), "")

    def check(self, kind):
        """The commit of one more result."""

        def prepare(turn):
            folder = self.project(kind)
            timed(
                ["sh", "-c", "git add -A && git commit -qm Work --no-verify --allow-empty"], folder
            )
            timed([PLANSYNC, "apply"], folder, result_text(ROUNDS + turn + 2))
            timed(["git", "add", "-A"], folder)
            return [PLANSYNC, "check", "--staged"], folder, ""

        return prepare

    def first_apply(self, turn):
        clone = self.home / f"clone-{turn}"
        timed(["git", "clone", "-q", self.project("records-100k"), clone], self.home)
        return [PLANSYNC, "apply"], clone, result_text(50)

    def stream(self, turn):
        results = "---\n".join(result_text(number + 1) for number in range(STREAM))
        return [PLANSYNC, "apply"], self.project("tasks-500", f"-stream-{turn}"), results

    def backlog(self, turn):
        folder = self.home / "backlog"
        if not folder.exists():
            folder.mkdir()
            timed(["git", "init", "-q"], folder)
            timed(["backlog", "init", "Bench", "--defaults", "--check-branches", "false"], folder)
            timed(["backlog", "config", "set", "remoteOperations", "false"], folder)
            for number in range(50):
                timed(["backlog", "task", "create", f"Task {number}"], folder)
        return ["backlog", "task", "edit", str(turn + 1), "-s", "Done"], folder, ""

    def rows(self):
        imports = [sys.executable, "-c", "import ruamel.yaml, portalocker, markdown_it, tenacity"]
        plain_apply, plain_check = "apply, 50 tasks", "check --staged, 50 tasks"
        yield Row(BASELINE, lambda turn: (imports, self.home, ""))
        yield Row(plain_apply, self.apply("tasks-50"), 1.0)
        yield Row(plain_check, self.check("tasks-50"), 1.2)
        yield Row("next --json", self.read("next"), 1.2)
        yield Row("status --json", self.read("status"), 1.2)
        yield Row("apply, 500 tasks", self.apply("tasks-500"), 1.3)
        yield Row("apply, 5,000 tasks", self.apply("tasks-5000"), 3)
        yield Row("apply, 400 plans of 10 KB", self.apply("plans-400"), 1.5)
        for kind, size, target in (("records-5k", "5,000", 1.3), ("records-100k", "100,000", 1.5)):
            yield Row(f"apply, {size} records", self.apply(kind), target, plain_apply)
            yield Row(f"check --staged, {size} records", self.check(kind), target, plain_check)
        yield Row("first apply in a clone of those", self.first_apply, 40, rounds=SLOW_ROUNDS)
        yield Row(
            "each result of a stream of 500", self.stream, 0.1, rounds=SLOW_ROUNDS, results=STREAM
        )
        if shutil.which("backlog"):
            yield Row("backlog task edit, 50 tasks", self.backlog)


def measure(rows):
    for turn in range(ROUNDS + 1):
        for row in rows:
            if turn == 0 and row.rounds == ROUNDS:
                timed(*row.prepare(turn))  # Warms the caches.
            elif turn and turn % (ROUNDS // row.rounds) == 0:
                row.samples.append(timed(*row.prepare(turn)))


def report(rows):
    seconds = {row.name: row.seconds for row in rows}
    print("| Work | ms | Ratio | Of | Target | MiB |\n|---|--:|--:|---|--:|--:|")
    for row in rows:
        ratio, of = (
            row.seconds / seconds[row.against],
            "baseline" if row.against == BASELINE else "no history",
        )
        target = f"{row.target:g}" + " (missed)" * (ratio > row.target) if row.target else ""
        memory = max(peak for _, peak in row.samples)
        milliseconds = f"{row.seconds * 1000:,.0f}"
        print(f"| {row.name} | {milliseconds} | {ratio:.2f} | {of} | {target} | {memory:.0f} |")


def main(words):
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Bench", f"GIT_{role}_EMAIL": "bench@example.invalid"}
    # Housekeeping in the background would be timed along with whatever runs next.
    os.environ |= {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "gc.auto",
        "GIT_CONFIG_VALUE_0": "0",
    }
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as home:
        rows = list(Bench(Path(home).resolve()).rows())
        chosen = [row for row in rows if not words or any(word in row.name for word in words)]
        needed = {BASELINE, *(name for row in chosen for name in (row.name, row.against))}
        measure(rows := [row for row in rows if row.name in needed])
        report(rows)


if __name__ == "__main__":
    main(sys.argv[1:])
