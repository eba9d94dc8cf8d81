"""Joining two versions of the appended task list. It is plansync's own, so it never conflicts."""

from plansync.merge.alignment import Pairs, align
from plansync.merge.ticks import box_text, merged_tick, tick_of, with_tick, words_of


def join_entries(
    base: list[str],
    ours: list[str],
    theirs: list[str],
) -> list[str]:
    """Every line of either side, less those that one side removed and the other left alone."""
    ours_to_theirs = align(ours, theirs)
    our_originals = _originals(ours, base)
    additions = _their_additions(base, ours, theirs, ours_to_theirs)

    joined = []
    for index, line in enumerate(ours):
        original = our_originals.get(index)
        if index in ours_to_theirs:
            their_line = theirs[ours_to_theirs[index]]
            joined.append(_merge_entry(original, line, their_line))
        elif line != original or not line.strip():
            joined.append(line)
        joined += additions.get(index, [])
    joined += additions.get(len(ours), [])
    return joined


def _originals(lines: list[str], base: list[str]) -> dict[int, str]:
    """What each line was in the base, for those that were there."""
    originals = {}
    for index, base_index in align(lines, base).items():
        originals[index] = base[base_index]
    return originals


def _their_additions(
    base: list[str],
    ours: list[str],
    theirs: list[str],
    ours_to_theirs: Pairs,
) -> dict[int, list[str]]:
    """The lines that only they have, by the index of our line that they go below.

    New entries go last, at `len(ours)`. Any other line stays below the one that it followed.
    """
    theirs_to_ours = {their_index: index for index, their_index in ours_to_theirs.items()}
    originals = _originals(theirs, base)
    last = len(ours)

    additions: dict[int, list[str]] = {}
    below = last
    for index, line in enumerate(theirs):
        if index in theirs_to_ours:
            below = theirs_to_ours[index]
            continue
        we_removed_it = line == originals.get(index)
        is_spare_blank = bool(ours) and not line.strip()
        if we_removed_it or is_spare_blank:
            continue
        if box_text(line):
            below = last
        additions.setdefault(below, []).append(line)
    return additions


def _merge_entry(original: str | None, ours: str, theirs: str) -> str:
    """Our words if we changed them, or else theirs, with the merged tick."""
    line = ours
    original_tick = None
    if original is not None:
        original_tick = tick_of(original)
        if words_of(ours) == words_of(original):
            line = theirs
    return with_tick(line, merged_tick(original_tick, tick_of(ours), tick_of(theirs)))
