"""Reading which tasks a task says it depends on.

A note counts only if its ids are in the style of the plan's own, so "(after line 536)" is text, and
so is "(requires 3.11)" among tasks such as T001.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from plansync.core.text import pattern
from plansync.plans.marks import without_date, without_skip
from plansync.plans.model import Task
from plansync.plans.names import ITERATION, parse_name, unpadded, with_any_id

_VERBS = ("depend", "after", "blocked", "requires", "needs", "deps")
_NOTE = pattern(
    r"""
    [(\[] \s*
    (?: [^()\[\]]{0,80} [,;] [ ] )?  # Another remark may come first: "(optional, depends on 2)".
    (?: (?P<depends> depends (?: [ _-] on )? | deps )
      | after | blocked [ _] by | requires | needs ) :? [ ]
    (?P<ids> [^()]{1,300}? )
    (?: \) | \] (?! [,)] ) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LINE = pattern(
    r"""
    [\s>*_+-]*+
    (?: depends (?: [ _-] on )? | dependencies | deps | requires | blocked [ _-] by )
    [*_]*+ : [\s*_]*+
    (?P<ids> .{1,300} ) $
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Outside brackets, only an id with its label is unmistakable.
_IN_PLAIN_WORDS = pattern(
    r"""
    (?<! not [ ] ) (?<! n't [ ] ) (?<! longer [ ] ) (?<! that [ ] ) (?<! which [ ] )
    \b (?: depends [ ] on | blocked [ ] by ) [ ] [*`]*
    (?P<ids> (?: tasks? [ ]? \#? | T ) \w{0,4} -? \d (?: (?! \. (?! \d ) ) [^()] ){0,100} )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NAMES_A_TASK = pattern(r"\b(?:task|phase|step)s? ?#?\d+(?:\.\d+)*|\bT\d{2,}", re.IGNORECASE)
_WORDS_AFTER_AN_ID = pattern(r"(?<=\d) (?!to |through )[^\W\d].*", re.IGNORECASE)
_REMARK = pattern(r"\([^()]*\)")
_DECORATION = pattern(r"[`*\[\]]|[_.]+\s*$")
_SEPARATOR = pattern(r"\s* (?: [,;&+] | \band\b ) \s*", re.VERBOSE)
_LABEL = pattern(rf"(?P<label>task|step|phase|{ITERATION})s? ?(?=#?\w*-?\d)", re.IGNORECASE)
_RANGE = pattern(
    r"""
    (?P<prefix> T? (?: \d+ \. )* ) (?P<first> \d{1,4} )
    [ ]? (?: [-–] | \.\. | to | through ) [ ]?
    (?: task [ ] )? (?P=prefix)? (?P<last> \d{1,4} )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBER = pattern(r"\d+[a-z]?")


class _Id(Struct, frozen=True):
    label: str  # A bare "2" never means "Step 2" or "Phase 2".
    text: str

    @property
    def style(self) -> "_Id":
        """What T001 and T12 have in common, or 1.1 and 2.10."""
        return _Id(self.label, _NUMBER().sub("0", self.text.lower()))


class _Statement(Struct, frozen=True):
    listing: str
    # "Depends on" is unmistakable, so its ids count even beside other words.
    may_hold_prose: bool


def resolve(tasks: list[Task], lines_beneath: dict[Task, list[str]]) -> None:
    """Set `dependency_indexes` and `unknown_dependencies`, for tasks that are not yet in a plan."""
    directory = None
    for task in tasks:
        statements = list(_statements(task, lines_beneath.get(task, [])))
        if not statements:
            continue
        directory = directory or _Directory(tasks)
        ids = [task_id for statement in statements for task_id in directory.ids_in(statement)]
        named = {task_id: directory.indexes_of(task_id, task) for task_id in ids}
        indexes = [index for indexes in named.values() for index in indexes]
        task.dependency_indexes = [
            index for index in dict.fromkeys(indexes) if not _is_within(tasks[index], task, tasks)
        ]
        unknown = [task_id.text for task_id in named if not named[task_id]]
        task.unknown_dependencies = unknown + [
            name
            for statement in statements
            if not directory.ids_in(statement)
            for name in _NAMES_A_TASK().findall(statement.listing)
        ]


def is_a_statement(line: str) -> bool:
    return _has_a_verb(line) and bool(_LINE().match(line))


def _statements(task: Task, lines_beneath: list[str]) -> Iterator[_Statement]:
    if _has_a_verb(task.name):
        for note in _NOTE().finditer(_without_quoted_notes(without_skip(task.name))):
            yield _Statement(note["ids"], may_hold_prose=bool(note["depends"]))
        for words in _IN_PLAIN_WORDS().finditer(_without_quoted_notes(without_skip(task.name))):
            yield _Statement(words["ids"], may_hold_prose=True)
    for line in filter(_has_a_verb, lines_beneath):
        if stated := _LINE().match(without_date(line)):
            yield _Statement(_REMARK().sub("", stated["ids"]), may_hold_prose=False)
        elif opening := _IN_PLAIN_WORDS().match(line.lstrip(" \t>*_+-")):
            yield _Statement(opening["ids"], may_hold_prose=True)


def _without_quoted_notes(text: str) -> str:
    """In backticks, an id is still an id, but a whole note is an example."""
    parts = text.split("`")
    code_spans = parts[1::2]
    parts[1::2] = ["" if _has_a_verb(code) else code for code in code_spans]
    return "`".join(parts)


def _has_a_verb(text: str) -> bool:
    """Most text has none, and so needs no pattern compiled."""
    lower = text.lower()
    return any(verb in lower for verb in _VERBS)


def _is_within(task: Task, outer: Task, tasks: list[Task]) -> bool:
    """A task waits for its subtasks anyway, and they would inherit a dependency on themselves."""
    while task is not outer and task.parent_index is not None:
        task = tasks[task.parent_index]
    return task is outer


class _Directory:
    """The ids of one plan."""

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks
        self._indexes: dict[_Id, list[int]] = defaultdict(list)
        for index, task in enumerate(tasks):
            if task.id:
                self._indexes[_Id(task.label, unpadded(task.id))].append(index)
        self._styles = {task_id.style for task_id in self._indexes}

    def ids_in(self, statement: _Statement) -> list[_Id]:
        ids: list[_Id] = []
        label = ""
        may_hold_prose = statement.may_hold_prose
        listing = _DECORATION().sub("", statement.listing).strip()
        for item in filter(None, _SEPARATOR().split(listing)):
            if labelled := _LABEL().match(item):
                label = labelled["label"].lower().replace("task", "")  # It holds for the next too.
                item = item[labelled.end() :]
            if labelled or _NAMES_A_TASK().match(item):
                may_hold_prose = True  # As in "after Task 2 is done".
                item = _WORDS_AFTER_AN_ID().sub("", item)
            item_ids = self._ids_in_item(item, label, may_hold_prose)
            if not item_ids and not may_hold_prose:
                return []
            ids += item_ids
        return ids

    def _ids_in_item(self, item: str, label: str, may_hold_prose: bool) -> list[_Id]:
        """An item such as "1-3" may be one task's id, or a range."""
        name = with_any_id(parse_name(item))
        readings = []
        if name.id and not name.title:
            readings.append([name.id])
        if id_range := _RANGE().fullmatch(item):
            readings.append(_spelled_out(id_range))
        if name.id and may_hold_prose:
            readings.append([name.id])
        for reading in readings:
            ids = [_Id(label, text) for text in reading]
            if ids and ids[0].style in self._styles:
                return ids
        return []

    def indexes_of(self, task_id: _Id, dependent: Task) -> list[int]:
        """Numbers may start afresh in each section, so the nearest task with the id is meant."""
        tasks = self._tasks
        indexes = self._indexes.get(_Id(task_id.label, unpadded(task_id.text)), [])
        indexes = [index for index in indexes if tasks[index].id == task_id.text] or indexes
        siblings = [index for index in indexes if tasks[index].under == dependent.under]
        not_steps = [index for index in indexes if not tasks[index].is_step]
        return siblings or not_steps or indexes


def _spelled_out(id_range: re.Match[str]) -> list[str]:
    """T009, T010 and T011, for "T009-T011"."""
    prefix = id_range["prefix"]
    width = len(id_range["first"])
    first = int(id_range["first"])
    last = int(id_range["last"])
    return [f"{prefix}{number:0{width}}" for number in range(first, last + 1)]
