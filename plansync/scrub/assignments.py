"""Finding `name = value` in free text, and telling a secret from prose, code and placeholders."""

import re

from plansync.scrub.names import looks_random, secrecy_of
from plansync.scrub.shapes import REDACTED
from plansync.text import pattern

_ASSIGNMENT = pattern(
    r"(?<![\w-])(?P<name>[\w-]{3,80}+)(?:\\?[\"'`]|\*\*|\]){0,2}"
    r"(?P<sign>[ \t]*+(?:=>|:=|(?:: ?&?[Ss]tr(?:ing)? ?)?=(?!=)|:(?!:))(?:\*\*)?[ \t]*+)",
    re.A,
)
_VALUE = pattern(
    r"""\\"(?P<a>(?:[^\\\n]|\\[^"\n])*+)\\"|"(?P<b>(?:[^"\\\n]|\\.)*+)"|'(?P<c>[^'\n]*+)'|`(?P<d>[^`\n]*+)`"""
    r"""|\\?["'`]?(?P<bare>(?:[^\s"'`\\,;&]|\\(?![nrt"])|[,;&](?![\s"'\\]|[\w-]{1,40}=|$))++)"""
)
_PLACEHOLDER = pattern(
    r"\\?\[REDACTED.*|\\?\[[REDACT]*….*|\$\{.*|\$\(.*|\$[A-Z_]+|<[^>]*>?|\{\{.*|[\W_]*"
    r"|\{[\w.]+\}.*|PASS(?:ED)?|FAIL(?:ED)?|ERROR|SKIPPED|OK|lambda"
    r"|(?i:null|none|nil|true|false|undefined|str|string|int|bool|boolean|bytes|bearer|basic)[)}\].]*"
)
_BLOCK_HEAD = pattern(r"(?:[|>][-+0-9]{0,2}[ \t]*+)?\r?\n")
_LINE_END = pattern(r"[ \t]*+(?:[\r\n\"'`,;}#]|\\[nr\"]|$)")
_REST_OF_LINE = pattern(r"[^\r\n]*+")
_CODE = pattern(
    r"[A-Za-z_][\w.]*+[(\[](?!\d{3})|(?:self|this|os|process|config|settings|args|req|request)\."
)
_COLLECTION = pattern(r"\[\s*+(?!\]|REDACT|[REDACT]*…)|\{\s*+(?:\\?[\"']|[\w-]++:)")
_BRACKET = pattern(r"""[\[\]{}]|"(?:[^"\\\n]|\\.)*+"|\\.""")
_LOOK_AHEAD = 20_000


def scrub_assignments(text: str) -> str:
    parts, done = [], 0
    for found in _ASSIGNMENT().finditer(text):
        secrecy = secrecy_of(found["name"]) if found.start() >= done else None
        if secrecy and (span := _secret_span(text, found, secrecy)):
            parts += [text[done : span[0]], REDACTED]
            done = span[1]
    return "".join(parts) + text[done:]


def _secret_span(text: str, found: re.Match[str], secrecy: str) -> tuple[int, int] | None:
    """Where the secret of an assignment lies, or None if this is prose, code or a placeholder."""
    sign, start = found["sign"], found.end()
    before = text[max(0, found.start() - 200) : found.start()].rpartition("\n")[2]
    opens_line = not before.strip(" \t-\"'")
    if opens_line and ":" in sign and (head := _BLOCK_HEAD().match(text, start)):
        return (
            _indented_span(text, head.end(), len(before))
            if found["name"].lower() != "key"
            else None
        )
    if _COLLECTION().match(text, start) and (secrecy == "sure" or found["name"].lower() != "key"):
        return start, _collection_end(text, start)
    # A value that stays is passed over again by later names, so the first look at it is bounded.
    value = _VALUE().match(text, start, start + 200)
    if not value or not value.lastgroup or _PLACEHOLDER().fullmatch(word := value[value.lastgroup]):
        return None
    bare = value.lastgroup == "bare" and value.start("bare") == start
    spaced = sign != "="
    if bare and spaced and _CODE().match(word):
        return None
    ends_line = bool(_LINE_END().match(text, value.end()))
    if secrecy == "maybe" and spaced and not looks_random(word):
        alone = opens_line and ends_line
        if found["name"].lower() == "key" or (bare and (word.isdigit() or not alone)):
            return None
    if bare and ":" in sign and not ends_line:
        if opens_line and not found["name"].istitle() and secrecy == "sure":
            rest = _REST_OF_LINE().match(text, start)
            return rest.span() if rest else None
        if (
            found["name"].isalpha()
            and word.isalpha()
            and word[1:].islower()
            and len(word) < (11 if word.islower() else 7)
        ):
            return None  # A sentence, such as "Reset password: send an email".
    whole = _VALUE().match(text, start, start + _LOOK_AHEAD)
    if whole and whole.lastgroup and whole.end() == start + _LOOK_AHEAD:
        whole = _REST_OF_LINE().match(text, start)
    if not whole:
        return None
    first, last = whole.span(whole.lastgroup or 0)
    is_closer = bare and text[last - 1] == "}" and "{" not in text[first:last]
    return first, first + len(text[first:last].rstrip("}]")) if is_closer else last


def _collection_end(text: str, start: int) -> int:
    depth = 0
    for mark in _BRACKET().finditer(text, start, start + _LOOK_AHEAD):
        depth += (mark[0] in "[{") - (mark[0] in "]}")
        if not depth:
            return mark.end()
    return min(len(text), start + _LOOK_AHEAD)


def _indented_span(text: str, start: int, indent: int) -> tuple[int, int] | None:
    """The lines below a key that are indented further, as in YAML."""
    block = re.compile(
        rf"(?:(?:[ \t]{{{indent + 1},}}+| {{{indent}}}(?=- ))\S[^\n]*+(?:\s*\n|$))++"
    ).match(text, start)
    if not block or block[0].strip(" \t\r\n-") in (REDACTED, f'"{REDACTED}"'):
        return None
    return block.end() - len(block[0].lstrip()), start + len(block[0].rstrip())
