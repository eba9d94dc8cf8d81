"""What a task's own words say about it: that it is skipped, meant for a person, or done."""

import re
from collections.abc import Sequence
from functools import cache

from plansync.plans.marks import without_obsidian_ending
from plansync.plans.names import Name
from plansync.text import pattern, vocabulary
from plansync.words import Words

_CODE_SPAN = pattern(r"`[^`]*`")
_EMOJI_STYLE = "\ufe0f"
_LONGEST_NOTE = 400

_DONE = r"(?: done | completed? | finished )"
_CHECK_MARK = r"[✅✓✔] \ufe0f?"
_DONE_IN_A_HEADING = pattern(
    rf"""
      ^ {_CHECK_MARK}
    | (?<! \b with [ ] ) (?<! \b (?: to | as | or ) [ ] ) (?<! \b a [ ] ) (?<! \b the [ ] )
      {_CHECK_MARK} [ ]? (?: {_DONE} \b | \( [^()]* \) $ | [\d-]* $ )
    | [(\[] {_DONE} (?: [:,]? [ ] [\d-]+ )? [)\]]     # "(done)", "[DONE 2026-03-04]"
    | [ ] [-—–] [ ] {_DONE} (?: [ ] \( [^()]* \) )? $  # "… - done"
    | ^ (?-i: DONE ) (?: : | [ ] [-—–] )              # "DONE: …"
    | \*\* (?-i: DONE ) \*\* $
    """,
    re.VERBOSE | re.IGNORECASE,
)
_STATUS_LINE = pattern(r"[\s>*_+-]*+status[*_]*+:[\s*_`]*+(?P<value>.*)", re.IGNORECASE)
_STATUS_THAT_IS_DONE = pattern(
    rf"""
    (?: {_CHECK_MARK} [\s*_]*+ {_DONE}? | {_DONE} )
    [\s*_`.]*+ (?: {_CHECK_MARK} \s*+ )?
    (?: $ | \( | [-—–] [ ] | (?: on [ ] )? \d{{4}}- )  # Not "Completed in part".
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FIRST_PHRASE = pattern(r"[\W_]*(?P<words>[\w ]*)")
_WORDS_FOR_A_STATE = vocabulary(
    """
    todo do started pending open progress wip done complete completed finished incomplete
    blocked skipped cancelled canceled deferred
    """
)
_WORDS_BESIDE_A_STATE = vocabulary("a the to in is not yet still task tasks item work means be")


def is_skipped(name: Name, mark: str, words: Words) -> bool:
    """Whatever this says, a ticked box is done."""
    if name.is_struck_out or has_a_skipped_mark(mark, words):
        return True
    text = name.text[-_LONGEST_NOTE:].replace("’", "'")
    if not _mentions_any(text, words.skipped):
        return False
    return bool(_skip_note(words.skipped).search(without_obsidian_ending(text)))


def has_a_skipped_mark(mark: str, words: Words) -> bool:
    skipped_marks = [skipped.strip(_EMOJI_STYLE) for skipped in words.skipped_marks]
    return mark.strip(_EMOJI_STYLE) in skipped_marks


def is_for_a_person(name: Name, words: Words) -> bool:
    if not _mentions_any(name.text, words.person):
        return False
    sign = _sign_for_a_person(words.person)
    return any(sign.search(_CODE_SPAN().sub(" ", text)) for text in (name.text, name.title))


def heading_says_done(typed: str, name: Name) -> bool:
    """True of "Task 1: Add login ✅", but not of "Task 1: Show a ✅ on done items"."""
    texts = (typed.strip(), name.title.strip("*"))
    return any(_DONE_IN_A_HEADING().search(_CODE_SPAN().sub("`", text)) for text in texts)


def own_status(lines: list[str]) -> str | None:
    """From the lines beneath a heading. One in a subsection, or after a colon, is another's."""
    previous = ""
    for line in filter(str.strip, lines):
        if line.startswith("#"):
            break
        if "status" in line.lower() and (status := _STATUS_LINE().match(line)):
            return None if previous.rstrip().endswith(":") else status["value"]
        previous = line
    return None


def status_says_done(status: str) -> bool:
    return bool(_STATUS_THAT_IS_DONE().match(status))


def status_says_skipped(status: str, words: Words) -> bool:
    return bool(_skip_note(words.skipped).fullmatch(f"({status.strip()})"))


def explains_a_mark(name: str) -> bool:
    """True of "Not started (yet)", but not of "Show pending series"."""
    phrase = _FIRST_PHRASE().match(name.lower())
    given = set(phrase["words"].split()) if phrase else set()
    telling = given - _WORDS_BESIDE_A_STATE
    return bool(telling) and telling <= _WORDS_FOR_A_STATE


def _mentions_any(text: str, words: Sequence[str]) -> bool:
    """Most titles do not, and so need no pattern compiled."""
    lower = text.lower()
    return any(word.lower() in lower for word in words)


@cache
def _skip_note(words: Sequence[str]) -> re.Pattern[str]:
    """A reason or a date may follow the word. "(skipped tests only)" is no such note."""
    word = "|".join(re.escape(word.strip("()[] ")) for word in words)
    reason = r"(?: : | [ ] [-—–] | [ ] (?: on [ ] )? \d{4}- | ,? [ ] because )"
    return re.compile(
        rf"""
        (?:
            [(\[] [*_]* (?: {word} ) [*_]* (?: {reason} .* )? [)\]]
          | (?: [ ] (?: -+ | [—–] ) | ~~ ) [ ] [*_]* (?: {word} ) [*_]* (?: {reason} .* )?
        )
        [*_.]* $
        """,
        re.VERBOSE | re.IGNORECASE,
    )


@cache
def _sign_for_a_person(words: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_forms_of, words)), re.VERBOSE | re.IGNORECASE)


def _forms_of(word: str) -> str:
    literal = re.escape(word)
    if not any(map(str.isalnum, word)):
        return (
            rf"(?<! [a-z] [ ] ) {literal} | {literal} (?! [ ] (?-i: [a-z] ) )"  # Not "a 👤 icon".
        )
    if not word.replace(" ", "").isalpha():
        return rf"{literal} (?! (?<= \w ) \w )"  # "@al" is not in "@alice".
    return rf"""
          ^ \W* {literal} [*_]* :
        | \b (?-i: {re.escape(word.upper())} ) [*_]* :
        | (?<! \w ) \[ {literal} \] (?! \( )
        | (?<! \w ) \( {literal} \)
        | (?<! \w ) @ {literal} (?! [\w/-] )
    """
