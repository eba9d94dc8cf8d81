"""Two plans that share only their last title, and short questions about a project."""

from tests.support import codes

SHARED = "Update the docs"
GARDEN = ["Dig the beds", "Sow the beans", "Water the seedlings", SHARED]
KITCHEN = ["Order new tiles", "Paint every cupboard", "Fit a sink", SHARED]


def checklist(titles, heading="Plan"):
    boxes = "".join(f"- [ ] {title}\n" for title in titles)
    return f"# {heading}\n\n{boxes}"


def record(project, task, status="success", **fields):
    """Apply a result that must be accepted."""
    receipt = project.apply(task, status, **fields)
    assert receipt.outcome == "recorded", receipt.errors
    return receipt


def finish(project, titles):
    for title in titles:
        record(project, title)


def escalate(project, task):
    for attempt in (1, 2, 3):
        receipt = record(project, task, "failure", error=f"Try {attempt} went wrong.")
    assert receipt.route == "escalate"


def view(project, title):
    (task,) = [task for task in project.api().tasks() if task.title == title]
    return task


def state(project, title):
    return view(project, title).state


def ticked(project):
    return [task.title for task in project.api().tasks() if task.done]


def reason(project, title):
    """What `status` says about a task that needs attention."""
    attention = project.api().status().attention
    (item,) = [item for item in attention if item.task.title == title]
    return item.reason


def findings(project):
    """The codes from `check`. Any edit by hand makes STATE.md stale, so that one is left out."""
    return [code for code in codes(project.api().check()) if code != "stale-state"]


def errors(project):
    return [finding.code for finding in project.api().check() if finding.severity == "error"]


def assert_no_tick_to_restore(project):
    before = ticked(project)
    assert errors(project) == []
    project.api().sync(restore=True)
    assert ticked(project) == before


def rename(project, old, new):
    """Move a file or a folder without telling plansync or git."""
    (project / new).parent.mkdir(parents=True, exist_ok=True)
    (project / old).rename(project / new)
