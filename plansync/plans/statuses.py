"""A status as people write it, in a table's cell or after `Status:`."""

import re
from enum import Enum, auto

from plansync.core.text import pattern


class Status(Enum):
    DONE = auto()
    OPEN = auto()  # Nobody has begun.
    BEGUN = auto()
    FOR_A_PERSON = auto()
    SKIPPED = auto()
    LATER = auto()


_WORDS = {
    Status.DONE: "done, completed, complete, finished, implemented, shipped, merged, closed, "
    "fixed, resolved, delivered, released, passed, verified, yes, hecho, completado, completada, "
    "terminé, erledigt, fertig, concluído, concluída, готово, выполнено, "
    "fatto, klaar, gotowe, selesai, 已完成, 完成, 完了, 완료",
    Status.OPEN: "not started, not yet started, not done, not implemented, to do, to-do, todo, "
    "pending, planned, open, ready, next, new, backlog, queued, proposed, missing, incomplete, no, "
    "tbd, pendiente, pendente, offen, à faire, 待开始, 未开始, 待办, 未完成, 未着手, 대기",
    Status.BEGUN: "in progress, in-progress, in_progress, wip, started, doing, active, ongoing, "
    "partially complete, partially done, partial, 进行中, 進行中, 진행 중",
    Status.FOR_A_PERSON: "in review, under review, needs review, ready for review, pending review, "
    "awaiting review, review, blocked, on hold, paused, waiting",
    Status.SKIPPED: "skipped, cancelled, canceled, dropped, won't do, wontfix, not needed, n/a",
    Status.LATER: "later, deferred, postponed, future",
}
_SYMBOLS = {
    Status.DONE: "✅✔✓☑☒🟢🟩",
    Status.OPEN: "⬜☐□🔲◻⚪⏳🔴❌⭕📋📝🔜🔵○",
    Status.BEGUN: "🚧🔄🟡🟨🟠🔨⚠",
    Status.FOR_A_PERSON: "👀⛔🚫⏸",
}
_BY_WORD = {word: status for status, words in _WORDS.items() for word in words.split(", ")}
_BY_SYMBOL = {symbol: status for status, symbols in _SYMBOLS.items() for symbol in symbols}

_SYMBOL = r"(?: [\u2190-\u2bff\U0001f000-\U0001faff] \ufe0f? | \[ [ xX~/-]? \] )"
_WORD = "|".join(map(re.escape, sorted(_BY_WORD, key=len, reverse=True))).replace("\\ ", r"\s")
_PHRASE = rf"(?: {_SYMBOL} [ \xa0]* )? (?: {_WORD} ) (?: [ \xa0]* {_SYMBOL} )?"
# A remark may follow, but "Completed in part" and "New parser" are no statuses.
_STATUS = pattern(
    rf"""
    [ \t\xa0*_`]*?
    (?P<mark>
        (?: {_SYMBOL} [ \xa0]* )? (?P<emphasis> \*\* | [*_`] ) {_PHRASE} (?P=emphasis)
        (?: [ \xa0]* {_SYMBOL} )?
      | {_PHRASE}
      | {_SYMBOL}
    )
    (?= [*_`.\s]*+ (?: $ | [(|,:;·<] | [-—–] \s | (?: on \s | in \s v | v )? \d ) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ANY_WORD = pattern(_WORD, re.IGNORECASE)


def mark_at(text: str, column: int = 0) -> re.Match[str] | None:
    """The status that begins there, less any remark after it. Its group is `mark`."""
    match = _STATUS().match(text, column)
    return match if match and status_of(match["mark"]) else None


def status_of(mark: str) -> Status | None:
    """A word says more than a symbol: "🟢 Ready" is open."""
    if word := _ANY_WORD().search(mark):
        return _BY_WORD.get(" ".join(word.group().lower().split()))
    if mark.startswith("["):
        return Status.DONE if "x" in mark.lower() else Status.OPEN
    return _BY_SYMBOL.get(mark[:1])


def status_in(text: str) -> Status | None:
    match = mark_at(text)
    return status_of(match["mark"]) if match else None


def opposite_of(mark: str, *, done: bool) -> str:
    """In the same style, for a plan that has no such mark yet."""
    if mark.startswith("["):
        return "[x]" if done else "[ ]"
    symbol = "✅" if done else "⬜"
    word = _ANY_WORD().search(mark)
    if word is None:
        return symbol
    other = "Done" if done else "Pending"
    if word.group().lower() in ("yes", "no"):
        other = "Yes" if done else "No"
    if word.group().isupper() or word.group().islower():
        other = other.upper() if word.group().isupper() else other.lower()
    return other if mark.strip("*_`") == word.group() else f"{symbol} {other}"
