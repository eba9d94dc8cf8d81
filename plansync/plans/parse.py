"""From a plan's bytes to its tasks."""

import re
from collections import Counter
from typing import Any

from plansync.errors import InvalidInput
from plansync.plans import front_matter, markdown, task_list, xml_tasks
from plansync.plans.discover import is_gsd
from plansync.plans.markdown import Heading, Item
from plansync.plans.model import (
    MAX_PLAN,
    Box,
    Kind,
    Outline,
    Plan,
    Task,
)
from plansync.plans.names import BOX, dependencies, parse_name, title_key
from plansync.plans.progress import settle, tally
from plansync.scrub import Scrubber
from plansync.text import decode, digest, one_line, readable, slug, split_lines

_LONG_WORD = re.compile(r"[\w-]{16}")
_TASK_HEADING = re.compile(
    r"[^\w]*+(?:\[\w+\]\W*+)*+(?:(?:sub-?)?task\b|task\d|T-?\d|任务|タスク)", re.I
)


def parse(path: str, data: bytes) -> Plan:
    if len(data) > MAX_PLAN:
        raise InvalidInput(
            f"{path} is over the limit of 10 MiB for a plan. Split it.", code="too-large"
        )
    lines = split_lines(decode(data, path)[0])
    front = front_matter.read(lines)
    try:
        structure = markdown.scan(lines, front.length)
    except InvalidInput as error:
        raise InvalidInput(
            f"{path}:{error.note.line}: {error} Flatten them.", code="too-deep"
        ) from None
    lists = task_list.spans(lines, structure)
    listed = {line for span in lists for line in span}
    items = [item for item in structure.items if item.box.line not in listed]
    entries = [item for item in structure.items if item.box.line in listed]
    headings = [heading for heading in structure.headings if heading.line not in listed]

    if _opens_with_a_title(headings, items):
        headings[0] = headings[0]._replace(text="")
    elements = _elements(
        path,
        _visible_text(lines, [range(front.length), *structure.hidden, *lists]),
        items,
        headings,
    )
    tasks = _Walk(lines, front.phase, elements).tasks(headings, [] if elements else items)
    tasks, list_is_current = _attach_boxes(tasks, entries, items)
    tasks = settle(_identify(_set_aside(tasks)))
    outline = Outline(
        front.phase,
        front.wave,
        front.depends_on,
        tally(tasks),
        " ".join(task.key + " " + task.first_line_key for task in tasks),
        " " + " ".join({(task.id or "").lower(): 0 for task in tasks}) + " ",
        lists[-1].stop if lists else None,
        list_is_current,
        structure.unclosed,
    )
    return Plan(path, data, outline, tasks)


def _visible_text(lines: list[str], hidden_spans: list[range]) -> str:
    hidden = {line for span in hidden_spans for line in span}
    return "\n".join(
        "" if number in hidden else line.rstrip("\r\n") for number, line in enumerate(lines)
    )


def _elements(
    path: str, text: str, items: list[Item], headings: list[Heading]
) -> list[xml_tasks.Element]:
    """The plan's XML tasks. A GSD plan with no tasks of any shape is one task."""
    found = xml_tasks.find(text)
    has_boxes = any(item.tag in (None, "tasks", "details") for item in items)
    if found or not is_gsd(path) or has_boxes or any(_is_task(heading) for heading in headings):
        return found
    objective = xml_tasks.content(text, "objective").partition("\n")[0]
    title = xml_tasks.content(text, "name") or objective or (headings[0].text if headings else "")
    name = f"Task 1: {one_line(title, 200) or path.rpartition('/')[2]}"
    return [xml_tasks.Element(0, text.count("\n") + 1, name, None, False)]


def _opens_with_a_title(headings: list[Heading], items: list[Item]) -> bool:
    """A lone `# Task 42: …` above other numbered tasks names the plan, and is no task itself."""
    if (
        not headings
        or not _is_task(headings[0])
        or [h for h in headings if h.level == 1] != headings[:1]
    ):
        return False
    return any(map(_is_task, headings[1:])) or any(map(_is_task, items))


def _is_task(thing: Heading | Item) -> bool:
    text = thing.text[mark.end() :] if (mark := BOX().match(thing.text)) else thing.text
    return bool(_TASK_HEADING.match(text) and parse_name(text).id)


class _Walk:
    """Visits headings, boxes and elements in order, knowing the sections that enclose each."""

    def __init__(
        self, lines: list[str], phase: str | None, elements: list[xml_tasks.Element]
    ) -> None:
        self.lines, self.plan_phase, self.elements = lines, phase, elements
        self.found: list[Task] = []
        self.sections: list[
            tuple[int, str, str | None, int | None]
        ] = []  # Level, key, phase, task.
        self.at_line: dict[int | None, int] = {}
        self.numbered: dict[str, int] = {}

    def tasks(self, headings: list[Heading], items: list[Item]) -> list[Task]:
        things: list[Any] = [*headings, *items, *self.elements]
        for thing in sorted(things, key=lambda t: t.box.line if isinstance(t, Item) else t.line):
            if isinstance(thing, Heading):
                self._heading(thing)
            elif isinstance(thing, Item):
                self._item(thing)
            else:
                task = self._add(
                    "xml", thing.name, thing.line, thing.end, None, "@" * thing.for_person
                )
                self.found[-1] = task.replace(id=task.id or thing.id or None)
        return self.found

    def _heading(self, heading: Heading) -> None:
        while self.sections and self.sections[-1][0] >= heading.level:
            if (closed := self.sections.pop()[3]) is not None and self.found[
                closed
            ].end > heading.line:
                self.found[closed] = self.found[closed].replace(end=heading.line)
        self.numbered = {}
        _, _, phase, task = self._section
        text = one_line(re.sub(r"\[checkpoint: \w+\]|[*`]", "", readable(heading.text)), 200)
        if named := re.match(r"\W*+(phase\b.*)", text, re.I):
            phase = named[1]
        if not self.elements and _is_task(heading):
            mark, box = BOX().match(heading.text), None
            if mark:
                column = self.lines[heading.line].index("[")
                box = Box(heading.line, column, heading.line, "x" in mark["mark"].lower())
            text = heading.text[mark.end() if mark else 0 :]
            self._add("heading", text, heading.line, len(self.lines), task, "", box)
            task = len(self.found) - 1
        self.sections.append((heading.level, title_key(parse_name(text).title), phase, task))

    def _item(self, item: Item) -> None:
        owner = self._section[3]
        parent = self.at_line.get(item.parent, owner)
        flags = "*" * item.optional + "~" * item.like_code
        task = self._add(
            "box" if owner is None else "step",
            item.text,
            item.box.line,
            item.end,
            parent,
            flags,
            item.box,
        )
        index = self.at_line[item.box.line] = len(self.found) - 1
        if task.id and item.parent is None:
            # Kiro writes 2.1 beside its parent 2, not beneath it.
            self.found[index] = task.replace(
                parent_index=self.numbered.get(task.id.rpartition(".")[0], parent)
            )
            self.numbered[task.id] = index

    @property
    def _section(self) -> tuple[int, str, str | None, int | None]:
        return self.sections[-1] if self.sections else (0, "", None, None)

    def _add(
        self,
        kind: str,
        text: str,
        line: int,
        end: int,
        parent: int | None,
        flags: str,
        box: Box | None = None,
    ) -> Task:
        name = parse_name(text)
        title = name.title or name.text
        first_line = parse_name(text.partition("\n")[0]).title if box and "\n" in text else ""
        under = (
            self._section[1]
            if parent is None
            else digest(self.found[parent].key + self.found[parent].under)
        )
        task = Task().replace(
            kind=Kind(kind),
            name=name.text,
            label=name.label,
            id=name.id,
            title=title,
            key=title_key(title),
            line=line,
            end=end,
            box=box,
            parent_index=parent,
            phase=self.plan_phase or self._section[2],
            under=under[:6],
            first_line_key=first_line and title_key(first_line),
            is_parallel="[P]" in text,
            is_optional="*" in flags,
            is_aside="~" in flags,
            is_for_person="@" in flags or "user manual verification" in text.lower(),
            depends_on=dependencies(name.text),
        )
        self.found.append(task)
        return task


def _attach_boxes(
    tasks: list[Task], entries: list[Item], items: list[Item]
) -> tuple[list[Task], bool]:
    """Give XML and heading tasks their boxes. Also says whether the appended list has every entry right."""
    boxless = {
        i: task for i, task in enumerate(tasks) if task.kind in ("xml", "heading") and not task.box
    }
    if not boxless:
        return tasks, True
    with_steps = {task.parent_index for task in tasks if task.kind == "step"}
    listed = task_list.pair(
        {i: t for i, t in boxless.items() if i not in with_steps}, entries, follow_edits=True
    )
    steps = {task.line for task in tasks if task.kind == "step"}
    free = [item for item in items if item.box.line not in steps]
    mirrored = task_list.pair(
        {i: t for i, t in boxless.items() if i not in listed}, free, follow_edits=False
    )
    for index, item in (listed | mirrored).items():
        tasks[index] = tasks[index].replace(box=item.box)
    is_current = all(i in with_steps or tasks[i].box for i in boxless) and all(
        parse_name(item.text)[1:3] == parse_name(tasks[i].name)[1:3]
        and title_key(parse_name(item.text).title) == title_key(parse_name(tasks[i].name).title)
        for i, item in listed.items()
    )
    taken = {item.box.line for item in mirrored.values()}
    return _without(
        tasks, {i for i, t in enumerate(tasks) if t.kind == "box" and t.line in taken}
    ), is_current


def _set_aside(tasks: list[Task]) -> list[Task]:
    """Mark the boxes that progress leaves out whatever their state, and drop examples of real tasks."""
    real = [task for task in tasks if not task.is_aside]
    if not real:
        return [task.replace(is_aside=False) for task in tasks]
    known = {task.key for task in real} | {task.id for task in real if task.id}
    tasks = _without(
        tasks, {i for i, t in enumerate(tasks) if t.is_aside and known & {t.key, t.id}}
    )
    has_headings = any(task.kind == "heading" for task in real)
    has_t_ids = any(re.fullmatch(r"T\d{3,}", task.id or "") for task in real)
    return [
        task.replace(is_aside=True)
        if task.kind == "box" and (has_headings or (has_t_ids and not task.id))
        else task
        for task in tasks
    ]


def _without(tasks: list[Task], dropped: set[int]) -> list[Task]:
    if not dropped:
        return tasks
    kept = [index for index in range(len(tasks)) if index not in dropped]
    moved: dict[int | None, int] = {old: new for new, old in enumerate(kept)}
    return [tasks[old].replace(parent_index=moved.get(tasks[old].parent_index)) for old in kept]


def _without_keys(title: str) -> str:
    return Scrubber().shapes(title) if _LONG_WORD.search(title) else title


def _identify(tasks: list[Task]) -> list[Task]:
    """Tell apart tasks with one title, and give each a ref that changes rather than names another task."""
    titles, places = (
        Counter(task.key for task in tasks),
        Counter((task.key, task.under) for task in tasks),
    )
    seen: Counter[str] = Counter()
    tails: set[str] = set()
    identified = []
    for task in tasks:
        seen[task.key] += 1
        twin = f"{seen[task.key]}/{titles[task.key]}" if titles[task.key] > 1 else ""
        code = (
            digest(task.key + task.under + twin * (places[task.key, task.under] > 1))
            if twin
            else task.key
        )
        if task.id:
            stem, length = slug(f"{task.label} {task.id}") or "task", 4
        else:
            stem, length = (
                "-".join(slug(_without_keys(task.title)[:60]).split("-")[:3]) or "task",
                6,
            )
        tail = f"{stem}-{code[:length]}"
        tail = f"{stem}-{code}" if tail in tails else tail
        tails.add(tail)
        identified.append(task.replace(twin=twin, ref_tail=tail))
    return identified
