"""Merging a plan: people's words by git's line merge, and ticks box by box."""

from collections import defaultdict
from collections.abc import Callable
from difflib import SequenceMatcher

from plansync.merge import conflicts
from plansync.merge.by_task import ticks_by_task
from plansync.merge.conflicts import Hunk
from plansync.merge.ticks import Tick, box_text, merged_tick, tick_of, with_tick, words_of
from plansync.plans.names import one_within_other, parse_name, title_key, words
from plansync.plans.task_list import MARKERS
from plansync.text import newline_of, split_lines


def merge(base: str, ours: str, theirs: str, marker_size: int = 7) -> tuple[str, bool]:
    """The merged plan and whether it is clean. If not, it has ordinary markers and both sides' text."""
    merged, is_clean = _merge_text(base, ours, theirs, marker_size)
    return (ticks_by_task(merged, base, ours, theirs) if is_clean else merged), is_clean


def _merge_text(base: str, ours: str, theirs: str, marker_size: int) -> tuple[str, bool]:
    plain, is_clean = conflicts.merge_lines((base, ours, theirs), marker_size)
    lists = [MARKERS.read(text) for text in (base, ours, theirs)]
    if is_clean and len(MARKERS.spans(split_lines(plain))) < 2:
        return plain, True
    if lists[1] is None or lists[2] is None:
        merged, is_clean = conflicts.merge_lines(_agree_on_ticks(base, ours, theirs), marker_size)
        if is_clean or lists[0] is not None or not any(lists):
            return merged, is_clean
    return _merge_with_list((base, ours, theirs), [text or "" for text in lists], marker_size)


def _merge_with_list(
    texts: tuple[str, str, str], lists: list[str], marker_size: int
) -> tuple[str, bool]:
    """The appended list is plansync's own, so its entries are joined, never in conflict."""
    was_there = MARKERS.read(texts[0]) is not None
    bare = [MARKERS.write(text, "") if was_there else MARKERS.remove(text) for text in texts]
    if not was_there and not bare[0].endswith(("\n", "\r")):
        bare = [text if text.endswith(("\n", "\r")) else text + newline_of(text) for text in bare]
    merged, is_clean = conflicts.merge_lines(_agree_on_ticks(*bare), marker_size)
    joined = "".join(join_entries(*map(split_lines, lists)))
    return MARKERS.write(merged, joined, despite_conflicts=True), is_clean


def join_entries(base: list[str], ours: list[str], theirs: list[str]) -> list[str]:
    """Every entry of either side, less those that one side removed and the other left alone."""
    to_theirs = _align(ours, theirs)
    ours_was, theirs_was = _align(ours, base), _align(theirs, base)
    to_ours = {other: index for index, other in to_theirs.items()}
    added, anchor = defaultdict(list), -1  # Their new lines stay below the line that they followed.
    for index, line in enumerate(theirs):
        if index in to_ours:
            anchor = to_ours[index]
        elif (index not in theirs_was or base[theirs_was[index]] != line) and (
            line.strip() or not ours
        ):
            anchor = len(ours) if anchor < 0 or box_text(line) else anchor
            added[anchor].append(line)
    joined = []
    for index, line in enumerate(ours):
        old = base[ours_was[index]] if index in ours_was else None
        if index in to_theirs:
            other = theirs[to_theirs[index]]
            text = other if old is not None and words_of(old) == words_of(line) else line
            joined.append(
                with_tick(
                    text, merged_tick(tick_of(old) if old else None, tick_of(line), tick_of(other))
                )
            )
        elif line != old or not line.strip():
            joined.append(line)
        joined += added[index]
    return joined + added[len(ours)]


def _agree_on_ticks(*texts: str) -> list[str]:
    """Base, ours and theirs, each with the merged tick on every box that both sides still have.

    Only words are left to conflict, and whichever side a person then picks has all the ticks.
    """
    base, ours, theirs = versions = [split_lines(text) for text in texts]
    in_ours, in_theirs = _align(base, ours), _align(base, theirs)
    same: list[tuple[int | None, int, int]] = [
        (n, in_ours[n], in_theirs[n]) for n in in_ours if n in in_theirs
    ]
    old_ours, old_theirs = set(in_ours.values()), set(in_theirs.values())
    same += [
        (None, a, b)
        for a, b in _align(ours, theirs).items()
        if a not in old_ours and b not in old_theirs
    ]
    for old, one, other in same:
        tick = merged_tick(
            None if old is None else tick_of(base[old]), tick_of(ours[one]), tick_of(theirs[other])
        )
        for lines, index in zip(versions, (old, one, other), strict=True):
            if index is not None and tick_of(lines[index]) != tick:
                lines[index] = with_tick(lines[index], tick)
    return ["".join(lines) for lines in versions]


def _align(lines: list[str], others: list[str]) -> dict[int, int]:
    """Pair the lines of two versions: in place, then moved, renumbered or lightly reworded."""
    own, other = (
        [(i, words_of(line).rstrip()) for i, line in enumerate(side) if line.strip()]
        for side in (lines, others)
    )
    matcher = SequenceMatcher(
        None, [text for _, text in own], [text for _, text in other], autojunk=False
    )
    paired = {
        own[a + n][0]: other[b + n][0]
        for a, b, size in matcher.get_matching_blocks()
        for n in range(size)
    }
    for label in (str.strip, _title, _id):
        taken, groups = (
            set(paired.values()),
            defaultdict[str, tuple[list[int], list[int]]](lambda: ([], [])),
        )
        for side, (entries, used) in enumerate(((own, paired), (other, taken))):
            for index, text in entries:
                if index not in used and (name := label(text)):
                    groups[name][side].append(index)
        for here, there in groups.values():
            if len(here) == len(there) == 1 and (
                label is not _id or _similar(lines[here[0]], others[there[0]])
            ):
                paired[here[0]] = there[0]
    return paired | _reworded_in_place(lines, others, paired)


def _reworded_in_place(
    lines: list[str], others: list[str], paired: dict[int, int]
) -> dict[int, int]:
    """Boxes with similar words and no id, where each side has only one such box left."""
    taken = set(paired.values())
    own, other = (
        [i for i, line in enumerate(side) if i not in used and box_text(line)]
        for side, used in ((lines, paired), (others, taken))
    )
    if len(own) * len(other) > 10_000:
        return {}
    similar = [
        (a, b)
        for a in own
        for b in other
        if _id(lines[a]) == _id(others[b]) and _similar(lines[a], others[b])
    ]
    return {a: b for a, b in similar if sum(a == x or b == y for x, y in similar) == 1}


def _title(line: str) -> str:
    title = parse_name(box_text(line) or "").title
    return title and title_key(title)


def _id(line: str) -> str:
    return parse_name(box_text(line) or "").id or ""


def _similar(line: str, other: str) -> bool:
    return one_within_other(
        *(words(parse_name(box_text(text) or "").title) for text in (line, other))
    )


def resolve_ticks(
    text: str, base: str | None, was_reopened: Callable[[str], bool] = lambda line: False
) -> str:
    """Resolve the conflicts whose sides differ only in ticks, or only within the appended list."""
    ours_lines = split_lines(conflicts.sides(text)[0])
    listed = {line for first, last in MARKERS.spans(ours_lines) for line in ours_lines[first:last]}
    before: dict[str, Tick | None] = {}
    for line in split_lines(base or ""):
        before[words_of(line)] = None if words_of(line) in before else tick_of(line)

    def choose(hunk: Hunk) -> list[str] | None:
        ours, theirs = list(map(words_of, hunk.ours)), list(map(words_of, hunk.theirs))
        if ours != theirs:
            in_list = (
                hunk.ours
                and listed.issuperset(hunk.ours)
                and all(map(box_text, hunk.ours + hunk.theirs))
            )
            return join_entries([], hunk.ours, hunk.theirs) if in_list else None
        known = hunk.base if hunk.base and list(map(words_of, hunk.base)) == ours else None
        chosen = []
        for index, (one, other) in enumerate(zip(hunk.ours, hunk.theirs, strict=True)):
            old = tick_of(known[index]) if known else before.get(ours[index])
            reopened = (
                old is None and tick_of(one).is_done != tick_of(other).is_done and was_reopened(one)
            )
            chosen.append(
                ours[index]
                if reopened
                else with_tick(one, merged_tick(old, tick_of(one), tick_of(other)))
            )
        return chosen

    return conflicts.resolve(text, choose)
