"""The words with which authors say that a box is not ordinary work.

The `[words]` table in plansync.toml replaces any of these lists. Letter case never matters.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Words(NamedTuple):
    # The names of sections whose tasks are not meant for now.
    later: Sequence[str] = (
        "Ideas",
        "Future",
        "Later",
        "Someday",
        "Deferred",
        "Optional",
        "Nice to have",
        "Nice to haves",
        "Stretch goal",
        "Stretch goals",
        "Parking lot",
        "Out of scope",
        "Non-goals",
    )
    # The names of sections whose boxes check the work above them.
    closing: Sequence[str] = (
        "Definition of done",
        "Acceptance criteria",
        "Success criteria",
        "Final checks",
        "Test plan",
        "Verification",
        "Self-review",
    )
    # A bare word counts as `WORD:`, `[word]`, `(word)` and `@word`. Anything else, as it stands.
    person: Sequence[str] = ("human", "(manual)", "[manual]", "👤")
    # The notes at the end of a task that say it will not be done.
    skipped: Sequence[str] = (
        "skipped",
        "cancelled",
        "canceled",
        "won't do",
        "wont do",
        "won't fix",
        "wontfix",
        "not needed",
        "no longer needed",
    )
    # None by default, since Kiro's `[-]` is work in progress.
    skipped_marks: Sequence[str] = ()


USUAL_WORDS = Words()
