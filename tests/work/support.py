"""A project for `plansync work`, with a shell script for an agent."""

import json
import subprocess
import time

import psutil

from tests.support import Sandbox

SUCCESS = "echo 'status: success'"
WRITE = 'echo "$PLANSYNC_ATTEMPT" > "$PLANSYNC_TITLE"'
HONEST = f"{WRITE}; {SUCCESS}"
CHECK = "if [ -e broken ]; then echo FAILED: it is broken; exit 1; fi"


class Workshop(Sandbox):
    """Scripts find a folder outside the repository in $OUT."""

    @property
    def outside(self):
        return Sandbox(self.root.parent / "out")

    def set_up(self, *titles, settings="", work="", check=CHECK):
        lines = [title if title[0] in "# " else f"- [ ] {title}" for title in titles]
        self.write("PLAN.md", "\n".join(lines) + "\n")
        verify = f"[verify]\ncommand = {json.dumps(check)}\n" if check else ""
        self.write("plansync.toml", f"max_attempts = 2\n{settings}\n{verify}[work]\n{work}\n")
        self.write("list", "").git("init", "-q", "-b", "main")
        self.commit()
        return self

    def begin(self, script, *flags):
        """The running runner."""
        return self.start("work", "--json", "--command", script, *flags)

    def work(self, script, *flags, code=0):
        """Its events. The last is the ending."""
        runner = self.begin(script, *flags)
        stdout, stderr = runner.communicate(timeout=120)
        assert runner.returncode == code, stdout + stderr
        assert "Traceback" not in stderr
        return [json.loads(line) for line in stdout.splitlines()]

    def hook(self, script, name="pre-commit"):
        self.write(f".git/hooks/{name}", f"#!/bin/sh\n{script}\n")
        (self / f".git/hooks/{name}").chmod(0o755)
        return self

    def tracked(self):
        return self.git("ls-tree", "-r", "--name-only", "main").split()

    def grades(self):
        return [
            record["evidence_source"]
            for record in self.records()
            if "evidence_source" in record and record["result"]["status"] == "success"
        ]

    def errors(self):
        results = [record["result"] for record in self.records() if "result" in record]
        return [result["error"] for result in results if result["status"] != "success"]

    def is_tidy(self):
        has_one_worktree = len(self.git("worktree", "list").splitlines()) == 1
        return has_one_worktree and self.git("status", "--short") == ""


def last_event(text="status: success", **fields):
    """A command that prints it as Claude Code does."""
    event = {"type": "result", "subtype": "success", "is_error": False, "result": text} | fields
    return f"printf '%s\\n' '{json.dumps(event)}'"


def kinds(events):
    return [event["event"] for event in events]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process_id):
    try:
        return psutil.Process(int(process_id)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def shown_at(project, commit, path):
    command = ["git", "show", f"{commit}:{path}"]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True).stdout
