"""From a plan's bytes to its tasks."""

import re
from collections import Counter, defaultdict
from itertools import takewhile

from msgspec.structs import replace

from plansync import frameworks
from plansync.core.secrets import Scrubber
from plansync.core.settings import USUAL_WORDS, Words
from plansync.core.text import decode, digest, slug, split_lines
from plansync.plans import dependencies, nesting, progress
from plansync.plans.dependencies import is_a_statement
from plansync.plans.document import PlanText
from plansync.plans.linked_boxes import link_boxes
from plansync.plans.marks import without_date
from plansync.plans.meaning import says_all_is_done, status_says_skipped
from plansync.plans.model import Kind, Outline, Plan, Task, hash_of_titles, short_key
from plansync.plans.names import Name, Prefixed, split_off
from plansync.plans.nesting import (
    Finds,
    explanations_of_marks,
    mark_what_is_no_work,
    outside_their_section,
    repeating_examples,
)
from plansync.plans.shapes import SHAPES, shape_of
from plansync.plans.shapes.heading import title_looks_like_a_task
from plansync.plans.shapes.status import status_line_among
from plansync.plans.shapes.xml import XmlShape
from plansync.plans.statuses import Status, status_in, status_of
from plansync.plans.summaries import link_summaries
from plansync.plans.task_list import require_within_limit
from plansync.plans.titles import title_key
from plansync.plans.unread import Unread, unread_in


def parse(path: str, data: bytes, words: Words = USUAL_WORDS) -> Plan:
    return parse_with_the_rest(path, data, words)[0]


def parse_with_the_rest(path: str, data: bytes, words: Words) -> tuple[Plan, list[Unread]]:
    """The rest are the lines that look like work, and are no task."""
    require_within_limit(path, data)
    text = decode(data, path)
    document = PlanText(path, split_lines(text), words)
    if title_looks_like_a_task(document.headings, document.items):
        document.headings[0] = replace(document.headings[0], text="")
    finds = _find(document)
    tasks, legends = nesting.arrange(document, finds)
    found = list(tasks)
    tasks = _without(tasks, explanations_of_marks(tasks, legends))
    outside = outside_their_section(tasks, document)
    tasks = _without(tasks, outside)
    tasks = _without(tasks, link_summaries(tasks, document))
    doubtful = _no_tasks_after_all(tasks, finds)
    tasks = _without(tasks, doubtful)

    lines_beneath = _lines_beneath(tasks, document)
    _read_status_lines(tasks, document)
    linked = link_boxes(tasks, document)
    tasks = _without(tasks, linked.stand_ins)
    tasks = _without(tasks, repeating_examples(tasks))
    _assign_refs(tasks)

    split_off_prefixed_ids(tasks)
    split_off_dependency_lines(tasks, document.lines)
    mark_what_is_no_work(tasks)
    dependencies.resolve(tasks, lines_beneath)
    progress.settle(tasks)

    unread = []
    if frameworks.owner_of(path).is_free_form:
        unread = unread_in(document, tasks, {task.line for task in found if task not in doubtful})
    outline = _outline(document, tasks, linked.list_is_current, outside, unread)
    return Plan(path, data, progress.with_progress(outline, tasks), tasks, words), unread


def _find(document: PlanText) -> Finds:
    finds: Finds = {}
    for shape in SHAPES:
        candidates = shape.find(document)
        if candidates and shape.excludes_other_shapes:
            return {shape: candidates}
        finds[shape] = candidates

    framework = frameworks.owner_of(document.path)
    if not framework.is_free_form:  # It says itself where its tasks are.
        finds[shape_of(Kind.ROW)] = []
    has_others = any(
        not each.may_be_no_task
        for shape in finds
        if shape.kind is not Kind.ROW
        for each in finds[shape]
    )
    if has_others or not framework.is_free_form:
        headings = shape_of(Kind.HEADING)
        finds[headings] = [each for each in finds[headings] if not each.may_be_no_task]
    if framework.is_one_task_if_it_has_none(document.path) and not _has_work(finds):
        xml = XmlShape()
        return {xml: [xml.whole_plan(document)]}
    return finds


def _no_tasks_after_all(tasks: list[Task], finds: Finds) -> set[Task]:
    """Beside other tasks, a table is more of them only if it says so, and is within none."""
    rows = [task for task in tasks if task.shape.kind is Kind.ROW]
    if not rows:
        return set()
    in_doubt = {row.line for row in finds[shape_of(Kind.ROW)] if row.may_be_no_task}
    doubtful = {row for row in rows if row.line in in_doubt or row.is_step}
    has_others = any(task not in doubtful and not task.is_closing for task in tasks)
    return doubtful if has_others else set()


def _has_work(finds: Finds) -> bool:
    for candidates in finds.values():
        if any(not candidate.may_be_a_criterion for candidate in candidates):
            return True
    return False


def _without(tasks: list[Task], dropped: set[Task]) -> list[Task]:
    """The children of a dropped task are left with no parent."""
    if not dropped:
        return tasks
    kept: list[Task] = []
    new_indexes: dict[int, int] = {}
    for index, task in enumerate(tasks):
        if task in dropped:
            continue
        if task.parent_index is not None:
            task.parent_index = new_indexes.get(task.parent_index)
        new_indexes[index] = len(kept)
        kept.append(task)
    return kept


def _lines_beneath(tasks: list[Task], document: PlanText) -> dict[Task, list[str]]:
    """Each task's lines after its first, less those of the tasks within it."""
    owners: dict[int, Task] = {}
    for task in tasks:
        owners.pop(task.line, None)
        owners.update(dict.fromkeys(range(task.line + 1, task.end), task))
    lines: dict[Task, list[str]] = {}
    for number, task in owners.items():
        if number < len(document.lines):
            lines.setdefault(task, []).append(document.visible_lines[number])
    return lines


def _read_status_lines(tasks: list[Task], document: PlanText) -> None:
    lines = document.visible_lines
    for task in tasks:
        if not task.shape.owns_steps:
            continue
        beneath = range(task.line + 1, task.end)
        if box := status_line_among(lines, beneath):
            task.statuses = [*task.statuses, box]
            mark = shape_of(box.kind).mark_of(lines, box)
            task.take_status(status_of(mark), mark)
        own_lines = takewhile(
            lambda line: not line.startswith("#"), map(lines.__getitem__, beneath)
        )
        task.is_skipped |= any(status_says_skipped(line, document.words) for line in own_lines)


def _line_that_says_finished(document: PlanText, tasks: list[Task]) -> int | None:
    """A status in its front matter, or below its title and above any section or task."""
    if status_in(document.front_matter.status) is Status.DONE:
        return 0
    title = document.headings[0].line + 1 if document.top_heading else 0
    first_task = tasks[0].line if tasks else len(document.lines)
    box = status_line_among(document.visible_lines, range(title, first_task))
    return box.line if box and box.ticked else _last_word_that_all_is_done(document, tasks)


def _last_word_that_all_is_done(document: PlanText, tasks: list[Task]) -> int | None:
    """Under a heading after the last task. Where any task is ticked, the ticks tell more."""
    if not tasks or any(task.is_done for task in tasks):
        return None
    last = max(task.end for task in tasks)
    for heading in (heading for heading in document.headings if heading.line >= last):
        beneath = (n for n in document.section_of(heading)[1:] if document.visible_lines[n].strip())
        first = next(beneath, None)
        if first and says_all_is_done(heading.text, document.visible_lines[first]):
            return first
    return None


def _outline(
    document: PlanText,
    tasks: list[Task],
    list_is_current: bool,
    outside: set[Task],
    unread: list[Unread],
) -> Outline:
    """All but the progress."""
    keys = [f"{task.key} {task.bare_key}" for task in tasks]
    task_ids = dict.fromkeys((task.id or "").lower() for task in tasks)
    first_unread = next((each for each in unread if not each.is_done), None)
    list_end = None
    if document.task_lists:
        list_end = document.task_lists[-1].stop
    return Outline(
        phase=document.front_matter.phase,
        wave=document.front_matter.wave,
        depends_on=document.front_matter.depends_on,
        status=document.front_matter.status,
        requirements=list(document.front_matter.requirements),
        has_ticks=False,
        criteria_outside=sum(not task.box.ticked for task in outside if task.box),
        tally=[],
        left_out={},
        needs_a_person=False,
        has_unknown_dependencies=any(task.unknown_dependencies for task in tasks),
        heading=document.top_heading and short_key(title_key(document.top_heading)),
        titles=hash_of_titles(task.key for task in tasks if not task.is_step),
        keys=" ".join(keys),
        ids=f" {' '.join(task_ids)} ",
        list_end=list_end,
        list_is_current=list_is_current,
        unclosed=document.unclosed,
        unclosed_hides_tasks=document.unclosed_hides_tasks,
        unread=first_unread.line if first_unread else None,
        can_be_adopted=bool(first_unread and first_unread.column is not None),
        says_finished=_line_that_says_finished(document, tasks),
    )


# Giving each task the part of its ref after the `#`, such as `2-9f3a` or `add-login-9f3a01`.
#
# The last part is a hash of the title. So after a plan is edited, an old ref names either the same
# task or none, but never another.

_LONG_WORD = re.compile(r"[\w-]{16}")

_HASH_LENGTH_AFTER_ID = 4
_HASH_LENGTH_AFTER_WORDS = 6
_TITLE_CHARACTERS_READ = 60
_TITLE_WORDS_SHOWN = 3


def _assign_refs(tasks: list[Task]) -> None:
    """Set each task's `ref_tail`, and `twin` for those that share a title."""
    hashes = _hashes(tasks)
    taken = set()
    for task in tasks:
        stem = _stem(task) or "task"
        length = _HASH_LENGTH_AFTER_ID if task.id else _HASH_LENGTH_AFTER_WORDS
        task.ref_tail = f"{stem}-{hashes[task][:length]}"
        if task.ref_tail in taken:
            task.ref_tail = f"{stem}-{hashes[task]}"
        taken.add(task.ref_tail)


def _hashes(tasks: list[Task]) -> dict[Task, str]:
    by_title: dict[str, list[Task]] = {}
    for task in tasks:
        by_title.setdefault(task.key, []).append(task)

    hashes = {task: task.key for task in tasks}
    for twins in by_title.values():
        if len(twins) > 1:
            hashes.update(_tell_apart(twins))
    return hashes


def _tell_apart(twins: list[Task]) -> dict[Task, str]:
    """Hash tasks with one title by what they are under, and only if need be by their order."""
    twins_under = Counter(task.under for task in twins)
    hashes = {}
    for number, task in enumerate(twins, start=1):
        task.twin = f"{number}/{len(twins)}"
        description = task.key + task.under
        if twins_under[task.under] > 1:
            description += task.twin
        hashes[task] = digest(description)
    return hashes


def _stem(task: Task) -> str:
    if task.id:
        return slug(f"{task.label} {task.id}")
    title = task.title
    if _LONG_WORD.search(title):  # It may be an API key, and refs are stored.
        title = Scrubber().shapes(title)
    words = slug(title[:_TITLE_CHARACTERS_READ]).split("-")
    return "-".join(words[:_TITLE_WORDS_SHOWN])


# Taking out of titles what is no part of them. Keys and refs stay as they are.


def split_off_dependency_lines(tasks: list[Task], lines: list[str]) -> None:
    """To markdown, a `Depends on:` line right below a box is the rest of its text."""
    for task in tasks:
        if task.is_plain and task.box and task.box.wraps and is_a_statement(lines[task.box.last]):
            last_line = " ".join(without_date(lines[task.box.last]).split())
            task.title = task.title.removesuffix(last_line).rstrip() or task.title
            task.bare_key = title_key(task.title)


def split_off_prefixed_ids(tasks: list[Task]) -> None:
    """Set `id` on those that have one such as `AC1`. "MP4 plays" has none."""
    candidates: dict[Task, Prefixed] = {}
    for task in tasks:
        if prefixed := split_off(Name(task.name, task.label, task.id, task.title)):
            candidates[task] = prefixed

    families: dict[tuple[int | None, str], list[Task]] = defaultdict(list)
    for task, prefixed in candidates.items():
        families[task.parent_index, prefixed.prefix].append(task)
    for siblings in families.values():
        if _are_ids([candidates[task] for task in siblings]):
            for task in siblings:
                _give_id(task, candidates[task].name)


def _are_ids(family: list[Prefixed]) -> bool:
    """`family` are the names of siblings that have one prefix."""
    first, *others = family
    if first.has_a_label:
        return True
    distinct_ids = {prefixed.name.id for prefixed in family}
    if len(distinct_ids) < len(family):
        return False  # A word that siblings share, as in "P1: …", is a priority or a subject.
    return first.has_a_colon or bool(others)


def _give_id(task: Task, name: Name) -> None:
    task.label = name.label
    task.id = name.id
    task.title = name.title or task.title
    task.bare_key = title_key(task.title)
