"""Finding `name = value` in free text, and telling a secret from prose, code and placeholders."""

import re

from plansync.scrub import extents
from plansync.scrub.extents import Span, Value
from plansync.scrub.names import Secrecy, looks_random, may_name_a_secret, secrecy_of
from plansync.scrub.shapes import REDACTED
from plansync.text import pattern

_LOOK_BEHIND = 200
# A value that stays is passed over again by the names inside it, so the first look is short.
_FIRST_LOOK = 200

# The longest values that still pass for a word of a sentence.
_LONGEST_LOWER_CASE_WORD = 10
_LONGEST_CAPITALISED_WORD = 6

_ASSIGNMENT = pattern(
    r"""
    (?<! [\w-] ) (?P<name> [\w-]{3,80}+ )
    (?: \\? ["'`] | \*\* | \] ){0,2}  # As in env["NAME"] or **Name**.
    (?P<sign>
        [ \t]*+
        (?: =>
          | :=
          | (?: : [ ]? &? [Ss]tr(?:ing)? [ ]? )? = (?!=)  # A type may come first.
          | : (?!:)
        )
        (?: \*\* )? [ \t]*+
    )
    """,
    re.VERBOSE | re.ASCII,
)
_PLACEHOLDER = pattern(
    r"""
    \\? \[REDACTED .*                    # Scrubbed already,
  | \\? \[ [REDACT]* … .*                # and perhaps shortened afterwards.
  | \$\{ .* | \$\( .* | \$ [A-Z_]+       # The shell's variables and commands.
  | < [^>]* >?                           # <your key>
  | \{\{ .*                              # A template.
  | [\W_]*                               # Nothing, or a mask such as ****.
  | \{ [\w.]+ \} .*                      # A format string.
  | PASS(?:ED)? | FAIL(?:ED)? | ERROR | SKIPPED | OK  # The verdict of a test.
  | lambda
  | (?i: null | none | nil | true | false | undefined
       | str | string | int | bool | boolean | bytes
       | bearer | basic
    )
    [)}\].]*
    """,
    re.VERBOSE,
)
_CODE = pattern(
    r"""
    [A-Za-z_] [\w.]*+ [(\[] (?! \d{3} )  # A call or a subscript.
  | (?: self | this | os | process | config | settings | args | req | request ) \.
    """,
    re.VERBOSE,
)
_COUNT_OF_TESTS = pattern(r"\d{1,6} (?:tests? )?(?:passed|failed|skipped)\b")
_TICKET = pattern(r"[A-Z][A-Z0-9]{1,9}-\d{1,6}[.)]?")
_NAME_OF_A_FUNCTION = pattern(r"[a-z_.]{1,19}(?:\([\w]{0,10}\)?)?[).]*")  # As in `key=len`.
_OPENS_BLOCK = pattern(
    r"""
    (?: [|>] [-+0-9]{0,2} [ \t]*+ )?  # A header such as | or >-
    \r? \n
    """,
    re.VERBOSE,
)
_OPENS_COLLECTION = pattern(
    r"""
    \[ \s*+ (?! \] | REDACT | [REDACT]* … )  # A list, unless empty or scrubbed already.
  | \{ \s*+ (?: \\? ["'] | [\w-]++ : )       # A mapping with a key.
    """,
    re.VERBOSE,
)
_NOTHING_FOLLOWS = pattern(
    r"""
    [ \t]*+
    (?: [\r\n"'`,;}#]  # The end of a line, a string or an entry, or a comment.
      | \\ [nr"]       # The same inside a JSON string.
      | $
    )
    """,
    re.VERBOSE,
)


def scrub_assignments(text: str) -> str:
    if not may_name_a_secret(text):
        return text
    parts = []
    copied_up_to = 0
    for match in _ASSIGNMENT().finditer(text):
        if match.start() < copied_up_to:
            continue  # It lies inside a secret.
        secrecy = secrecy_of(match["name"])
        if secrecy is None:
            continue
        secret = _Assignment(match, secrecy).secret()
        if secret:
            parts.append(text[copied_up_to : secret.start])
            parts.append(REDACTED)
            copied_up_to = secret.end
    parts.append(text[copied_up_to:])
    return "".join(parts)


class _Assignment:
    """A name that suggests a secret, and the sign after it."""

    def __init__(self, match: re.Match[str], secrecy: Secrecy) -> None:
        self._text = match.string
        self._name: str = match["name"]
        self._value_start = match.end()
        self._is_sure = secrecy is Secrecy.SURE
        self._is_just_key = self._name.lower() == "key"
        self._has_colon = ":" in match["sign"]
        self._is_shell_style = match["sign"] == "="  # NAME=value is neither prose nor code.

        line_so_far = _line_before(self._text, match.start())
        self._indent = len(line_so_far)
        self._opens_line = not line_so_far.strip(" \t-\"'")

    def secret(self) -> Span | None:
        """Where the secret lies, or None if this is prose, code or a placeholder."""
        text = self._text
        start = self._value_start
        if self._opens_line and self._has_colon:
            header = _OPENS_BLOCK().match(text, start)
            if header and self._is_just_key:
                return None
            if header:
                return extents.indented_block(text, header.end(), self._indent)

        if _OPENS_COLLECTION().match(text, start) and (self._is_sure or not self._is_just_key):
            return extents.collection(text, start)

        value = extents.value_at(text, start, _FIRST_LOOK)
        if value is None or self._is_harmless(value):
            return None
        if self._has_colon and value.is_unquoted and not self._stands_last(value):
            if self._is_yaml_key():
                return extents.rest_of_line(text, start)  # A passphrase of several words.
            if self._reads_as_a_sentence(value.content):
                return None

        span = extents.whole_value(text, start)
        if span and value.is_unquoted:
            return _without_outer_brackets(text, span)
        return span

    def _is_harmless(self, value: Value) -> bool:
        if _PLACEHOLDER().fullmatch(value.content):
            return True
        if _COUNT_OF_TESTS().match(self._text, value.span.start):
            return True
        if self._is_just_key and not self._is_sure and _TICKET().fullmatch(value.content):
            return True
        if self._is_shell_style:
            return self._name == "key" and bool(_NAME_OF_A_FUNCTION().fullmatch(value.content))
        if value.is_unquoted and _CODE().match(value.content):
            return True
        return not self._is_sure and self._is_everyday_use(value)

    def _is_everyday_use(self, value: Value) -> bool:
        """For a name that may or may not hold a secret, as in `key: id` or `token: 512`."""
        if looks_random(value.content):
            return False
        if self._is_just_key:
            return True
        if not value.is_unquoted:
            return False
        fills_line = self._opens_line and self._stands_last(value)
        return value.content.isdigit() or not fills_line

    def _stands_last(self, value: Value) -> bool:
        return bool(_NOTHING_FOLLOWS().match(self._text, value.end))

    def _is_yaml_key(self) -> bool:
        """As in `password: …`. With a capital, `Password: …` may as well start a sentence."""
        return self._is_sure and self._opens_line and not self._name.istitle()

    def _reads_as_a_sentence(self, word: str) -> bool:
        """As in "Reset password: send an email"."""
        if not (self._name.isalpha() and word.isalpha() and word[1:].islower()):
            return False
        if word.islower():
            return len(word) <= _LONGEST_LOWER_CASE_WORD
        return len(word) <= _LONGEST_CAPITALISED_WORD


def _line_before(text: str, position: int) -> str:
    start = max(0, position - _LOOK_BEHIND)
    _, _, line = text[start:position].rpartition("\n")
    return line


def _without_outer_brackets(text: str, span: Span) -> Span:
    """In `{password: hunter2}`, the closing brace is no part of the secret."""
    secret = text[span.start : span.end]
    if secret.endswith("}") and "{" not in secret:
        return Span(span.start, span.start + len(secret.rstrip("}]")))
    return span
