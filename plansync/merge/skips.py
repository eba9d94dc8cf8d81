"""Merging skips line by line, so that those on neighbouring lines do not conflict."""

from collections import Counter
from operator import getitem

from plansync.merge.conflicts import Versions
from plansync.plans.marks import without_skip
from plansync.text import split_lines


def with_skips_agreed(texts: Versions[str]) -> Versions[str]:
    """All three versions with each skip, or its reopening, that either side has made."""
    versions = [split_lines(text) for text in texts]
    places = [_places_of_unique_lines(lines) for lines in versions]
    for words in set.intersection(*map(set, places)):
        numbers = [place[words] for place in places]
        base, ours, theirs = map(getitem, versions, numbers)
        for lines, number in zip(versions, numbers, strict=True):
            lines[number] = theirs if ours == base else ours
    return Versions._make(map("".join, versions))


def _places_of_unique_lines(lines: list[str]) -> dict[str, int]:
    """By what each says without its skip."""
    unskipped = list(map(without_skip, lines))
    uses = Counter(unskipped)
    return {words: number for number, words in enumerate(unskipped) if uses[words] == 1}
