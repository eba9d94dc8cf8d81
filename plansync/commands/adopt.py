"""`plansync adopt`: giving boxes to a plan that has none. It only inserts."""

import glob
import json

from msgspec import Struct
from msgspec.structs import replace

from plansync.commands.journal import Rewrite
from plansync.commands.recording import diff_of
from plansync.commands.workspace import Workspace
from plansync.commands.writing import open_transaction
from plansync.core.errors import InvalidInput, Note
from plansync.core.settings import SETTINGS_FILE
from plansync.core.settings_text import with_setting
from plansync.core.text import count, decode, encode
from plansync.plans.edit import read_back
from plansync.plans.model import Plan
from plansync.plans.parse import parse_with_the_rest
from plansync.state.plan_files import Plans
from plansync.state.warnings import notes_on_unread_work

# A box can make work of the lines beside it.
_MOST_ROUNDS = 5


class Adopted(Struct, frozen=True):
    message: str
    plan: str
    diff: str
    changed: list[str]
    warnings: list[Note]


def adopt(workspace: Workspace, name: str, *, dry_run: bool) -> Adopted:
    if dry_run:
        return _adoption(workspace, workspace.read_plans(), name)[0]
    with open_transaction(workspace) as transaction:
        adopted, rewrites = _adoption(workspace, transaction.plans, name)
        changed = transaction.commit(edits=rewrites).changed
    return replace(adopted, changed=changed)


def _adoption(workspace: Workspace, plans: Plans, name: str) -> tuple[Adopted, list[Rewrite]]:
    known = {plan.path for plan in plans.seen_from_the_root(())}
    plan = plans.named(name)
    boxed = _with_boxes(plan)
    if not boxed.tasks:
        message = f"{plan.path} has no list and no heading that is clearly its work."
        raise InvalidInput(f"{message} Write tasks like `- [ ] Add login`.", code="no-tasks")

    rewrites = [Rewrite(plan.path, plan.data, boxed.data)]
    if plan.path not in known:
        rewrites.append(_listed_in_the_settings(workspace, plan.path))
    done, total = (
        sum(getattr(phase, figure) for phase in boxed.outline.tally) for figure in ("done", "total")
    )
    message = f"{plan.path} has {count(total, 'task')}, of which {done} done."
    if boxed.data != plan.data:
        message += " Take out any box that is no work, and tick what is done."
    diff = workspace.scrubber.keys("".join(map(diff_of, rewrites)))
    return Adopted(message, plan.path, diff, [], notes_on_unread_work(boxed)), rewrites


def _with_boxes(plan: Plan) -> Plan:
    for _ in range(_MOST_ROUNDS):
        _, unread = parse_with_the_rest(plan.path, plan.data, plan.words)
        lines = list(plan.lines)
        for each in unread:
            if each.column is not None:
                line = lines[each.line]
                lines[each.line] = line[: each.column] + each.insertion + line[each.column :]
        if lines == plan.lines:
            break
        plan = read_back(plan, lines)
    return plan


def _listed_in_the_settings(workspace: Workspace, path: str) -> Rewrite:
    before = workspace.layout.read(SETTINGS_FILE)
    pattern = glob.escape(path)
    value = json.dumps([*workspace.config.extra_plans, pattern], ensure_ascii=False)
    text = with_setting(decode(before or b"", SETTINGS_FILE), "extra_plans", value)
    return Rewrite(SETTINGS_FILE, before, encode(text, like=before or b""))
