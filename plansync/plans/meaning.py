"""What an author's words say about a box: that it is skipped, for later, for a person, or done."""

import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from functools import cache

from plansync.core.settings import Words
from plansync.core.text import pattern, vocabulary
from plansync.plans.marks import without_obsidian_ending
from plansync.plans.names import Name, parse_name
from plansync.plans.statuses import Status, status_in

# What the name of a section says about the boxes in it.

_PARENTHESIS = pattern(r"\([^()]*\)|\[[^\[\]]*\]")
_WORD = pattern(r"(?<![\w.])[^\W\d_]+(?![^\W_])")  # Neither "v2" nor the letter in "3b".
_BETWEEN_TWO_NAMES = pattern(r"[/&,]|\band\b")
_PHASE = pattern(r"\W*+(?P<name>phase\b.*)", re.IGNORECASE)
_NUMBERED = pattern(
    r"""
    [^\w#]*+
    (?P<name>
        \d{1,3} (?: (?: \. \d{1,3} )+ \.? | [.):] | [ ] [-—–] )  # "1.", "1.2", not "3 things"
        [ ] \S .*
    )
    """,
    re.VERBOSE,
)

# These may stand beside a section's name, and do not change it.
_GENERAL_NOUNS = vocabulary(
    """
    phase work task tasks item items idea ideas feature features enhancement enhancements
    improvement improvements manual checks
    """
)
_NOUNS_FOR_CHECKS = vocabulary("checklist")
_NOUNS_FOR_MARKS = vocabulary("status task progress checkbox symbol symbols marks markers to the")

_NOUNS_FOR_RULES = vocabulary("scope and key guiding design technical hard assumptions")
_NAMES_OF_RULES = ("constraints", "ground rules", "guardrails", "principles", "non-negotiables")
_STAGE = pattern(
    r"""
    [\W_]*+
    (?! option | alternative | approach | example | case | scenario | question | risk | decision
      | appendix | figure | table | section | problem | top | python | node )
    (?P<name>
        (?: phase | stage | step | milestone | sprint | part | week | day
          | fase | etapa | étape | tahap | этап | 阶段 | フェーズ )
        [ ]? (?: \d+ (?: \. \d+ )* [a-z]? | (?<= [ ] ) (?-i: [A-Z] | [IVX]+ ) ) (?! \w )
        # Any other word will do, if a title is set off from its number: "Bug 2: …", "M1 - …".
      | [^\W\d_] [\w-]{0,15}? [ ]? \#? \d+ (?: \. \d+ )* [a-z]?
        (?= [*]* (?: [ ]? [:：] | [ ] [-—–] ) )
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ALL_IS_DONE = pattern(
    r"""
    \W*? (?<! [-*+] [ ] ) all (?: [ ] \w+ ){0,3} [ ] (?: tasks | steps | phases )
    [ ] (?: are | were | have [ ] been ) (?: [ ] now )?
    [ ] (?: completed? | done | finished | implemented ) [*_]* [.!]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_FOR_REPORTS = vocabulary("status outcome completion summary review progress result results")
_NAMES_OF_A_LEGEND = ("legend", "key")


class Role(Enum):
    WORK = auto()
    LATER = auto()
    SKIPPED = auto()
    CLOSING = auto()
    LEGEND = auto()
    RULES = auto()


def role_of(name: str, words: Words) -> Role:
    """The whole name must fit: "🔮 7. Future work (v2)" does, and "Optional parameters" not."""
    name = _PARENTHESIS().sub(" ", name)
    if _is_called(name, words.later, _GENERAL_NOUNS) or _begins_with_a_phrase(name, words.later):
        return Role.LATER
    if _is_called(name, words.closing, _NOUNS_FOR_CHECKS):
        return Role.CLOSING
    if _is_called(name, _NAMES_OF_A_LEGEND, _NOUNS_FOR_MARKS):
        return Role.LEGEND
    if _is_called(name, _NAMES_OF_RULES, _NOUNS_FOR_RULES):
        return Role.RULES
    return Role.WORK


def phase_named(heading: str) -> str | None:
    match = _PHASE().match(heading)
    return match["name"] if match else None


def stage_of(text: str) -> str | None:
    """ "phase 2" for "🚧 Phase 2: Orders"."""
    match = _STAGE().match(text)
    return match["name"].lower() if match else None


def numbered_stage_named(heading: str) -> str | None:
    match = _NUMBERED().match(heading)
    return match["name"] if match else None


def _is_called(name: str, known_names: Sequence[str], nouns: frozenset[str]) -> bool:
    """Also if it joins several of them, as "Ideas / Later" does."""
    if _is_one_of(name, known_names, nouns):
        return True
    parts = _BETWEEN_TWO_NAMES().split(name)
    return len(parts) > 1 and all(_is_one_of(part, known_names, nouns) for part in parts)


def _begins_with_a_phrase(name: str, known_names: Sequence[str]) -> bool:
    """Whatever follows "Out of scope", it means the same."""
    given = _words_in(name)
    phrases = (known for known in map(_words_in_known_name, known_names) if len(known) > 2)
    return any(given[: len(phrase)] == phrase for phrase in phrases)


def _is_one_of(name: str, known_names: Sequence[str], nouns: frozenset[str]) -> bool:
    given = _words_in(name)
    for known in map(_words_in_known_name, known_names):
        telling = [word for word in given if word in known or word not in nouns]
        if known and telling == known:
            return True
    return False


def _words_in(name: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", name).casefold().replace("_", " ")
    return _WORD().findall(plain)


_words_in_known_name = cache(_words_in)


# What a task's own words say about it: that it is skipped, meant for a person, or done.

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
_DONE_ANYWHERE = pattern(
    rf"""
      {_CHECK_MARK} (?! \W* (?: partial | in [ ] progress ) ) | :white_check_mark:
    | [(\[] [*_]* (?: {_DONE} | implemented | shipped | fixed ) [*_]*
      (?: [ :,] [^()]{{0,30}}? \d [^()]* )? [)\]!]
    | (?: -- | -> | → ) [ ] [*_]* {_DONE} [*_.!]* (?: [ ] \( [^()]* \) )? $
    | (?<! NOT [ ] ) \b (?-i: DONE | COMPLETED? ) \b
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLACEHOLDER = pattern(
    r"[-—–.…?_*()\[\] ]*(?:(?:tbd|none|n/a|nothing(?: yet)?|none yet|empty)[._*)\]]*)?",
    re.IGNORECASE,
)
_STATUS_LINE = pattern(r"[\s>*_+-]*+status[*_]*+:[\s*_`]*+(?P<value>.*)", re.IGNORECASE)
_FIRST_PHRASE = pattern(r"[\W_]*(?P<words>[\w ]*)")
_WORDS_FOR_A_STATE = vocabulary(
    """
    todo do started pending open progress wip done complete completed finished incomplete
    blocked skipped cancelled canceled deferred
    """
)
_WORDS_BESIDE_A_STATE = vocabulary("a the to in is not yet still task tasks item work means be")


def says_skipped(name: Name, mark: str, words: Words) -> bool:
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


def status_says_skipped(line: str, words: Words) -> bool:
    """In the owner's own words, which `statuses` does not know."""
    status = _STATUS_LINE().match(line)
    return bool(status and _skip_note(words.skipped).fullmatch(f"({status['value'].strip()})"))


def says_later(name: Name, words: Words) -> bool:
    """True of "Show rates → later" and "Show rates (deferred)". What is optional is still work."""
    notes = tuple(word for word in words.later if word not in ("Optional", "Ideas"))
    text = name.text[-_LONGEST_NOTE:]
    if not _mentions_any(text, notes):
        return False
    return bool(_skip_note(notes).search(re.sub(" (?:→|->) ", " — ", text)))


def says_it_is_done(text: str) -> bool:
    """Of a line without a box. A person sees what `adopt` makes of this."""
    text = text.strip()
    if text.lstrip("*_").startswith("~~") or parse_name(text).is_struck_out:
        return True
    last_note = re.split(r" [-—–] |[:(\[]", text)[1:][-1:]
    if any(status_in(note.rstrip(")]")) is Status.DONE for note in last_note):
        return True
    return bool(_DONE_ANYWHERE().search(_CODE_SPAN().sub("`", text)))


def says_all_is_done(heading: str, first_line: str) -> bool:
    """In a list, or under a heading such as "Goal", the same words would be a condition."""
    words = set(heading.lower().split())
    is_a_report = bool(words & _FOR_REPORTS) and words.isdisjoint(("criteria", "expected"))
    return is_a_report and bool(_ALL_IS_DONE().match(first_line))


def is_a_placeholder(name: str) -> bool:
    return bool(_PLACEHOLDER().fullmatch(name))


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
