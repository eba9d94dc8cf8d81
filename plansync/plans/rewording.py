"""How far two different titles may be taken for one task's."""

import re
from collections.abc import Iterator

from plansync.plans.marks import without_obsidian_ending
from plansync.plans.titles import one_within_other, word_list, words
from plansync.text import pattern, vocabulary

# With one of these, a title means the opposite of the same title without it.
# The "t" is what is left of "don't" or "can't".
_NEGATING = vocabulary(
    """
    not no never without cannot t dont unable undo revert reverted
    nicht kein keine pas sans sin não sem не без 不 未 没
    """
)
# Added to a title, one of these says that less than the whole task is meant.
_LIMITING = vocabulary(
    """
    part parts partial partially partly pt half some only except excluding mostly almost 半
    first initial draft stub stubs stubbed skeleton placeholder wip progress
    started start starting begin begun attempt attempted try tried
    incomplete unfinished pending remaining todo
    skip skipped skipping later deferred postponed failed blocked
    """
)
_FILLER = vocabulary("a an the to of for in on with and or by from")
_FRACTION = pattern(r"\b\d+ ?(?:of|/) ?\d+\b|\d ?%", re.IGNORECASE)

_START_OF_A_REMARK = pattern(
    r"""
      [ ] [^\w\s"'`]   # A dash, a bracket, an @ or an emoji after a space,
    | [,;:.—] [ ]?     # or punctuation.
    """,
    re.VERBOSE,
)
_MAX_REMARKS = 6
_FINAL_PARENTHESIS = pattern(r"(?<=\S) [*_]*\((?:[^()]|\([^()]*\))*+\)[*_.]*$")
_DASH_BEFORE_A_NOTE = pattern(r"(?<=\S)(?: --? | ?— ?| – )")

_SHORTEST_WORD_WITH_A_TYPO = 4
_TYPO_RATIO = 0.8
_MAX_TYPOS = 2
_SHARED_WORDS_OF_SIMILAR_TITLES = 0.6
_SHORTEST_TITLE_WITH_ANOTHER_ENDING = 3


def means_less(given: str, title: str) -> bool:
    """Whether `given` negates or limits the work in `title`.

    "Add login (part 1 of 3)" and "Do not add login" both mean less than "Add login".
    """
    if _differ_in_negation(given, title):
        return True
    if (words(given) - words(title)) & _LIMITING:
        return True
    return bool(_FRACTION().search(given)) and not _FRACTION().search(title)


def without_remarks(title: str) -> Iterator[str]:
    """What a title may have been before a remark was added: "Dig - see map" gives "Dig"."""
    for number, remark in enumerate(_START_OF_A_REMARK().finditer(title)):
        if number == _MAX_REMARKS:
            return
        if remark.start():
            yield title[: remark.start()]


def without_notes(title: str) -> Iterator[str]:
    """A title less each of its final notes in turn: "Dig (deep) - see map" gives "Dig" at last."""
    bare = without_obsidian_ending(title)
    if bare != title:
        yield bare
    for _ in range(_MAX_REMARKS):
        note = _FINAL_PARENTHESIS().search(bare) or _DASH_BEFORE_A_NOTE().search(bare)
        if note is None:
            return
        bare = bare[: note.start()]
        yield bare


def only_gains_or_loses_words(old: str, new: str) -> bool:
    """Whether one title's words are all in the other, and none of the rest negates the work."""
    return one_within_other(words(old), words(new)) and not _differ_in_negation(old, new)


def is_light_rewording(old: str, new: str) -> bool:
    """Whether a title has only gained or lost words, lost a typo, or changed its last word."""
    if means_less(new, old) or means_less(old, new):
        return False
    if one_within_other(words(old), words(new)):
        return True
    old_words = _telling_words(old)
    new_words = _telling_words(new)
    if len(old_words) != len(new_words) or _have_other_numbers(old_words, new_words):
        return False
    pairs = zip(old_words, new_words, strict=True)
    changes = [(before, after) for before, after in pairs if before != after]
    if len(changes) <= _MAX_TYPOS and all(_is_typo(before, after) for before, after in changes):
        return True
    return _renames_the_last_thing(old, new)


def are_similar(old: str, new: str) -> bool:
    """Whether most of their words are the same. The two may well mean different work."""
    if one_within_other(words(old), words(new)) or is_light_rewording(old, new):
        return True
    old_words = set(_telling_words(old))
    new_words = set(_telling_words(new))
    if not (old_words and new_words) or _have_other_numbers([*old_words], [*new_words]):
        return False
    shared = 2 * len(old_words & new_words) / (len(old_words) + len(new_words))
    return shared >= _SHARED_WORDS_OF_SIMILAR_TITLES


def share_a_word(old: str, new: str) -> bool:
    return not set(_telling_words(old)).isdisjoint(_telling_words(new))


def _renames_the_last_thing(old: str, new: str) -> bool:
    """A "login form" may become a "login page". But "tests for login" are no "tests for logout"."""
    if len(_telling_words(old)) < _SHORTEST_TITLE_WITH_ANOTHER_ENDING:
        return False
    *_, word_before_last, _ = word_list(old)
    if word_before_last in _FILLER:
        return False
    return _telling_words(old)[:-1] == _telling_words(new)[:-1]


def _differ_in_negation(old: str, new: str) -> bool:
    return not _NEGATING.isdisjoint(words(old) ^ words(new))


def _telling_words(title: str) -> list[str]:
    return [word for word in word_list(title) if word not in _FILLER]


def _have_other_numbers(old_words: list[str], new_words: list[str]) -> bool:
    """A number is never a typo: "Import batch 1" and "Import batch 2" are two tasks."""
    changed = set(old_words) ^ set(new_words)
    return any(character.isdigit() for word in changed for character in word)


def _is_typo(before: str, after: str) -> bool:
    if min(len(before), len(after)) < _SHORTEST_WORD_WITH_A_TYPO:
        return False
    if sorted(before) == sorted(after):
        return True
    # A prefix makes another word: "install" and "uninstall".
    if before.endswith(after) or after.endswith(before):
        return False
    from difflib import SequenceMatcher

    return before[0] == after[0] and SequenceMatcher(a=before, b=after).ratio() >= _TYPO_RATIO
