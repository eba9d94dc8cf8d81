"""Builds the benchmark's projects: `python -m tests.bench.projects FOLDER NAME`.

It runs in its own process, because a child's peak memory starts from its parent's.
"""

import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

from plansync import Project
from plansync.history import records, summary
from plansync.plans.titles import title_key
from tests.bench.results import result_text, title

TASKS_PER_PAST_PLAN = 40


def git(root, *arguments):
    subprocess.run(["git", *arguments], cwd=root, check=True, stdout=subprocess.DEVNULL)


def box_plan(tasks):
    return "# Plan\n" + "".join(
        f"\n## Phase {n // 25 + 1}\n\n" * (n % 25 == 0) + f"- [ ] Task {n + 1}: {title(n + 1)}\n"
        for n in range(tasks)
    )


def write_gsd_plans(root):
    """400 plans of 10 KB, with four XML tasks each."""
    action = "    Change the module as the design says, and keep its tests green.\n" * 36
    for number in range(400):
        phase, plan = f"{number // 10 + 1:02}", f"{number % 10 + 1:02}"
        tasks = "".join(
            f'<task type="auto">\n  <name>Task {n}: {title(4 * number + n)}</name>\n'
            f"  <action>\n{action}  </action>\n</task>\n\n"
            for n in range(1, 5)
        )
        path = root / f".planning/phases/{phase}-work/{phase}-{plan}-PLAN.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            f"---\nphase: {phase}-work\nwave: 1\ndepends_on: []\n---\n\n<tasks>\n\n{tasks}</tasks>\n"
        )


def write_history(root, count, days):
    """Records up to today, for plans that have since gone. Every fifth is a failure that was retried."""
    template = _real_record(root)
    slots = {
        "@id": "",
        "@at": "",
        "@plan": "",
        "@title": "",
        "@key": "",
        "@number": "",
        "@status": "",
    }
    text = records.encode(_filled(template, {name: name for name in slots}, 111, 222)).decode()
    now = datetime.now().astimezone().replace(microsecond=0)
    for day in range(days):
        at, rows = (now - timedelta(days=days - 1 - day)).isoformat(), []
        (folder := root / f"logs/executions/{at[:10]}").mkdir(parents=True)
        for number in range(count * day // days, count * (day + 1) // days):
            task, attempt = number - (number + 4) // 5, 1 + (number % 5 == 1)
            plan, name = f"past-{task // TASKS_PER_PAST_PLAN}", title(10**6 + task)
            status = "success" if number % 5 else "failure"
            values = (
                f"{number:016x}",
                at,
                plan,
                name,
                title_key(name),
                str(task % TASKS_PER_PAST_PLAN + 1),
                status,
            )
            slots = dict(zip(slots, values, strict=True))
            document = text.replace("sequence: 111", f"sequence: {number + 1}").replace(
                ": 222", f": {attempt}"
            )
            for slot, value in slots.items():
                document = document.replace(slot, value)
            record = _filled(template, slots, number + 1, attempt)
            (folder / (file := records.file_name(record))).write_text(document)
            rows.append(records.row_of(record, f"{at[:10]}/{file}", document.encode()))
        (root / "logs/summary").mkdir(exist_ok=True)
        (root / f"logs/summary/daily-{at[:10]}.json").write_bytes(summary.render(at[:10], rows))


def _real_record(root):
    (sample := root.with_name(root.name + "-sample")).mkdir()
    (sample / "PLAN.md").write_text(box_plan(1))
    (sample / "plansync.toml").touch()
    return records.decode((sample / Project.open(sample).apply(result_text(1)).record).read_bytes())


def _filled(template, slots, sequence, attempt):
    return template | {
        "id": slots["@id"],
        "sequence": sequence,
        "logged_at": slots["@at"],
        "plan_id": slots["@plan"],
        "plan": f"docs/plans/{slots['@plan']}.md",
        "attempt": attempt,
        "task": template["task"]
        | {"id": slots["@number"], "title": slots["@title"], "key": slots["@key"]},
        "result": template["result"] | {"status": slots["@status"], "task_name": slots["@title"]},
    }


def build(root, name):
    root.mkdir()
    git(root, "init", "-q", "-b", "main")
    if name == "plans-400":
        write_gsd_plans(root)
    else:
        (root / "PLAN.md").write_text(box_plan(int(name[6:]) if name.startswith("tasks-") else 50))
    if name.startswith("records-"):
        write_history(root, *{"records-5k": (5000, 20), "records-100k": (100_000, 365)}[name])
    Project.open(root).init()
    Project.open(root).archive()
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Start", "--no-verify")
    time.sleep(2)  # Until then, fresh folders are listed again at every command.


if __name__ == "__main__":
    build(Path(sys.argv[1]), sys.argv[2])
