"""A bad night: 200 tasks and four workers. `make soak` runs this, where it may mount a disk.

The service fails, the runner and its git are killed, the disk fills, and a person works beside it.
SEED picks the night, though timing makes no two alike.
"""

import os
import random
import subprocess
import threading
import time
from contextlib import suppress

import psutil
import pytest

from tests.work.support import Workshop, last_event

SEED = int(os.environ.get("SEED") or 1)
TASKS = 200
# Each task writes a file and its copy, so half of a change is red.
CHECK = (
    'for file in made/*; do [ ! -e "$file" ] || cmp "$file" "copies/${file#made/}" || exit 1; done'
)
OUTAGE = last_event("API Error: 529 Overloaded", is_error=True)
AGENT = f"""set -e; mkdir -p made copies; seq 300 > made/$PLANSYNC_TITLE
    if rm "$OUT/outage" 2>/dev/null; then {OUTAGE}; exit 1; fi
    cp made/$PLANSYNC_TITLE copies; {last_event("{status: success, evidence: Done.}")}"""


@pytest.fixture
def shop(tmp_path, monkeypatch):
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=150m", "tmpfs", disk], check=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(disk / "cache"))
    monkeypatch.setenv("OUT", str(tmp_path))
    yield Workshop(disk / "project")
    if not os.environ.get("KEEP"):
        subprocess.run(["umount", "-l", disk], check=True)


class Person(threading.Thread):
    def __init__(self, shop, disk_has_room):
        super().__init__(daemon=True)
        self.shop = shop
        self.disk_has_room = disk_has_room
        self.random = random.Random(SEED)
        self.written = []
        self.commits = []
        self.is_done = threading.Event()

    def run(self):
        while not self.is_done.wait(self.random.uniform(0.1, 1.5)):
            with self.disk_has_room:
                self.random.choice([self.look, self.look, self.edit, self.note, self.commit])()

    def git(self, *arguments):
        return subprocess.run(["git", *arguments], cwd=self.shop.root, capture_output=True)

    def look(self):
        self.git("status")

    def edit(self, name="mine"):
        words = f"Thought {len(self.written)}."
        with open(self.shop / name, "a") as file:
            file.write(f"\n{words}\n")
        self.written.append((name, words))

    def note(self):
        self.edit("PLAN.md")

    def commit(self):
        subject = f"Mine {len(self.commits)}"
        if self.git("commit", "-m", subject, "mine").returncode == 0:
            self.commits.append(subject)


def kill(process, *, with_all_it_started):
    with suppress(psutil.Error):
        for victim in [process, *process.children(recursive=True) * with_all_it_started]:
            with suppress(psutil.Error):
                victim.kill()


def make_trouble(runner, shop, chance, disk_has_room):
    process = psutil.Process(runner.pid)
    trouble = chance.choice(["outage", "runner", "power", "git", "git", "disk"])
    if trouble == "outage":
        open(os.path.join(os.environ["OUT"], "outage"), "w").close()
    elif trouble == "git":
        for child in process.children():
            with suppress(psutil.Error):
                if child.name() == "git":
                    child.kill()
    elif trouble == "disk":
        filler = shop.root.parent / "filler"
        with disk_has_room:
            subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=4k"], capture_output=True)
            time.sleep(chance.uniform(0.1, 2))
            filler.unlink()
    else:
        kill(process, with_all_it_started=trouble == "power")
    return trouble


def test_a_bad_night(shop):
    titles = [f"t{number}" for number in range(TASKS)]
    shop.write("mine", "").set_up(*titles, check=CHECK, settings='order = "any"')
    chance = random.Random(SEED)
    disk_has_room = threading.Lock()
    person = Person(shop, disk_has_room)
    person.start()
    troubles = []
    deadline = time.monotonic() + 3000
    code = None
    while code != 0:
        assert time.monotonic() < deadline
        runner = shop.begin(AGENT, "-j", "4")
        output = ""
        while runner.poll() is None:
            try:
                output = "".join(runner.communicate(timeout=chance.uniform(1, 10)))
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    troubles.append(make_trouble(runner, shop, chance, disk_has_room))
        output = output or "".join(runner.communicate())
        code = runner.returncode
        print(code, troubles[-1:], output[-400:] if code > 0 else "")
        assert "escalated" not in output
        assert "Traceback" not in output, output
    person.is_done.set()
    person.join()
    print(len(troubles), "troubles,", len(person.commits), "commits by the person")

    subjects = shop.git("log", "--format=%s", "main").splitlines()
    assert sorted(subject for subject in subjects if subject in titles) == sorted(titles)
    assert shop.states() == ["done"] * TASKS
    assert set(person.commits) <= set(subjects)
    assert [words for name, words in person.written if words not in shop.read(name)] == []
    for commit in shop.git("rev-list", "main").split():
        assert_green(shop, commit)
    assert set(shop.git("status", "--short").splitlines()) <= {" M PLAN.md", " M mine"}
    assert len(shop.git("worktree", "list").splitlines()) == 1


def assert_green(shop, commit):
    entries = [line.split() for line in shop.git("ls-tree", "-r", commit).splitlines()]
    made, copies = (
        {path.removeprefix(folder): blob for _, _, blob, path in entries if path.startswith(folder)}
        for folder in ("made/", "copies/")
    )
    assert made == copies
    assert shop.git("show", f"{commit}:PLAN.md").count("[x]") == len(made)
