"""Splitting a task's text into id and title, and deciding when two titles are the same.

Records store `title_key`, so a change to what it ignores needs a new record format.
"""

import re
import unicodedata
from typing import NamedTuple

from plansync.text import digest, pattern, readable

BOX = pattern(
    r"\[(?P<mark>[^\S\r\n]{0,3}|[-~/!]| ?[xX] ?)\](?P<optional>\\?\*(?!\S))?"
    r"(?:(?!\S)|(?<=[ xX]\])(?=[^(\[:]))"
)

_DAY_AS_TYPED = r"\d[\d\-/.:+TZ ]{3,32}+|(?:\d{1,2} )?[A-Z][a-z]{2,8}\.? [\d, ]{1,10}+"
_LAST = r"(?=\)[ \t]*+(?:<!--|[\r\n]|$))"
# Only a date, or a last "(completed)", is a note: "(completed orders only)" is part of a title.
COMPLETED = pattern(
    r"(?:(?<![ \t])[ \t]++|(?<![ \t`]))\((?:[Cc]ompleted:? (?:on )?"
    rf"(?P<date>{_DAY_AS_TYPED}|(?:today|yesterday|YYYY-MM-DD){_LAST})|completed{_LAST})\)(?!`)"
)
_TAG = r"\[(?:P|[A-Z]{1,3}-?\d{1,4}[a-z]?)\](?![(\[]\w{4})"
# Further into a title, a tag such as [BUG-12] may be all that tells it from another.
_TAGS = pattern(r"(?<![\w`])\[(?:P\d?|US\d{1,4})\](?![(\[]\w{4})", re.I)
_TICKET = pattern(r"\[(?!US\d|P\d?\]|T\d)[A-Z]{1,3}-?\d{1,4}[a-z]?\]", re.I)
_LEADING_TAGS = pattern(rf"(?:{_TAG}\s*)*+", re.I)
_NUMBER = r"\d{1,9}+(?:[.-]\d{1,9}+){0,9}+[a-z]?"
_ID = pattern(
    rf"(?:(?P<label>(?:sub-?)?task|step|phase|任务|タスク)\s?#?(?P<labelled>[a-z]{{0,4}}-?{_NUMBER}|(?<=\s)[a-z](?=[:.)]|$))"
    rf"|(?P<plain>T-?{_NUMBER}|\d{{1,9}}(?:\.\d{{1,9}}+){{1,9}}+[a-z]?|{_NUMBER}(?=[*`]*+(?:[:：)]|\.(?!\w)|$))"
    rf"|(?-i:[A-Z]{{1,8}})-(?:0\d\d+|{_NUMBER}(?=[*`]*+(?:[:：]|$))))|\[(?P<bracketed>T\d{{1,9}})\]|#(?P<hashed>\d{{1,9}})$)"
    r"(?=[\s:：)*`—–]|_(?![^\W_])|\.(?!\w)|$)(?P<closers>[*_`]*+)\s?(?:[:：.)—–]|-(?=\s))?",
    re.I,
)
_HASH = r"(?=[a-f]*\d)[0-9a-f]{7,40}"
_DAY = r"\d{4}-\d\d-\d\d"
_NOTE = pattern(
    rf"(?:[(\[](?:(?:commits?|checkpoint|sha|done|completed):? ?)?"
    rf"(?:(?:{_HASH}|{_DAY})[, ]{{0,2}}){{1,5}}[)\]]"
    rf"|(?:[-—–] )?(?:\bcommit:? )?(?<=[ :])(?=\d*[a-f]){_HASH}"
    rf"|(?:[-—–] )?(?:\bdone:?|\bcompleted:?|✅) {_DAY}"
    r"|\(completed\))$"
)
_BARE_HASH = pattern(rf" `?({_HASH})`?$")
_EMPHASIS = pattern(r"(?<![^\W_])_++|(?<!_)_++(?![^\W_])")
_LOOSE_SPACE = pattern(r"(?<![0-9a-z\u00c0-\u1fff]) | (?![0-9a-z\u00c0-\u1fff])")
_WORD = pattern(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+[+#]*")
_ESCAPE = pattern(r"\\++(?=[!-/:-@\[-`{-~])")
_DEPENDS = pattern(r"\(\s*(?:[^()]{0,80}[,;] )?depends(?: on)?:? ([^()]{1,300})\)", re.I)
_PLAIN = str.maketrans("‘’“”\u200b\ufeff", "''\"\"  ", "`*\ufe0f")


class Name(NamedTuple):
    text: str  # On one line, without a completion date.
    label: str
    id: str | None
    title: str  # Empty if there is only an id.


def parse_name(typed: str) -> Name:
    text = " ".join(without_date(readable(typed)).split())
    rest = _without_comments(text)
    rest = rest[_prefix_length(rest) :]
    openers = rest[: len(rest) - len(rest.lstrip("*_`"))]
    found = _ID().match(rest, len(openers))
    if not found:
        bare = re.match(r"[*_]*task\s?[:：][*_]*\s*(?=\S)", rest, re.I)
        return Name(text, "", None, _tidy(rest[bare.end() :]) if bare else _tidy(rest) or text)
    label = (found["label"] or "").lower()
    title = rest[found.end() :]
    if openers and not found["closers"]:
        title = title.replace(openers[::-1], "", 1)
    identifier = found["labelled"] or found["plain"] or found["bracketed"] or found["hashed"]
    return Name(text, label if label in ("step", "phase") else "", identifier, _tidy(title))


def without_date(text: str) -> str:
    return COMPLETED().sub("", text) if "ompleted" in text else text


def _without_comments(text: str) -> str:
    parts = text.split("<!--")
    kept = [part.partition("-->")[2] if "-->" in part else "<!--" + part for part in parts[1:]]
    return "".join([parts[0], *kept]).strip() or text


def _prefix_length(text: str) -> int:
    """How much of the start is emoji and tags, which may stand before an id."""
    start = len(text) - len(_strip_emoji(text, right=False))
    if text.startswith("[", start) and not re.match(r"\[T\d", text[start : start + 3]):
        tags = _LEADING_TAGS().match(text, start)
        start = tags.end() if tags else start
    return start if start < len(text) else 0


def _tidy(title: str) -> str:
    title = title.strip()
    if title.startswith("[") and (tags := _LEADING_TAGS().match(title)):
        title = title[tags.end() :] or title
    return title[2:-2] if title.count("**") == 2 and title[:2] == title[-2:] == "**" else title


def _strip_emoji(text: str, *, right: bool = True) -> str:
    if text.isascii():
        return text
    marks = "".join(
        c for c in set(text) if c in " \ufe0f\u200d" or unicodedata.category(c) in ("So", "Cf")
    )
    return text.strip(marks) if right else text.lstrip(marks)


def plain_title(title: str) -> str:
    """A title less everything that matching ignores, but for spacing."""
    text = unicodedata.normalize("NFKC", title).translate(_PLAIN).replace("~~", "")
    if "&" in text:
        from html import unescape

        text = re.sub(r"&#?\w{1,8};", lambda m: unescape(m[0]), text)
    if "\\" in text:
        text = _ESCAPE().sub("", text)
    if "[" in text:
        text = _TAGS().sub(" ", text)
    if "_" in text:
        text = _EMPHASIS().sub("", text)
    text = " ".join(unicodedata.normalize("NFKC", text.casefold()).split())
    for _ in range(4):
        text = _strip_emoji(text) or text
        note = _NOTE().search(text, max(1, len(text) - 240))
        if not note:
            break
        text = text[: note.start()].rstrip()
    return text or title.casefold()


def title_key(title: str) -> str:
    return digest(_LOOSE_SPACE().sub("", plain_title(title)))


def words(title: str) -> frozenset[str]:
    return frozenset(_WORD().findall(plain_title(title)))


def one_within_other(first: frozenset[str], second: frozenset[str]) -> bool:
    return bool(first and second) and (first <= second or second <= first)


def final_mark(name: str) -> str | None:
    """A last commit hash, or a tag such as `[BUG-12]`. It may be left out, but not be another."""
    if found := _BARE_HASH().search(name[-50:]):
        return found[1][:7]
    return ticket[0].lower() if "[" in name and (ticket := _TICKET().search(name)) else None


def dependencies(text: str) -> tuple[str, ...]:
    """The ids in `(depends on T007, T009-T011)`, with ranges spelled out."""
    found: list[str] = []
    for clause in _DEPENDS().findall(text) if "epends" in text else ():
        for part in re.split(
            r"\s*(?:[,;&+]|\band\b)\s*", re.sub(r"(?i)\btasks\b|[`*]", "", clause).strip()
        ):
            span = re.fullmatch(r"(T?)(\d{1,4}) ?(?:[-–]|\.\.|to|through) ?T?(\d{1,4})", part, re.I)
            if span:
                found += [part] * (not span[1]) + [
                    f"{span[1]}{n:0{len(span[2])}}" for n in range(int(span[2]), int(span[3]) + 1)
                ]
            elif identifier := parse_name(part).id:
                found.append(identifier)
    return tuple(found)
