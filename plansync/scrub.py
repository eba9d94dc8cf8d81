"""Replacing secrets with `[REDACTED]`. Every pattern takes time linear in the text."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from plansync.errors import UsageError
from plansync.text import COLOUR_CODES, pattern

REDACTED = "[REDACTED]"

# A secret may follow an escaped line break or a colour code, whose last letter hides the word boundary.
_START = r"(?:(?<![A-Za-z0-9_-])|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=[A-Z0-9]_))"

# (hints, pattern): the pattern is compiled and run only if the lower-cased text holds a hint.
_KEY_SHAPES = (
    (
        ("private key",),
        pattern(
            r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[^-]|-(?!----))*+-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
            r"|(?:(?:\s|\\[nr])*+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): [\w,-]++))*+)"
        ),
    ),
    (("eyj",), pattern(r"(?:(?<![\w-])|(?<=\\[nrt]))eyJ[\w-]{8,}+\.[\w-]{4,}+\.[\w-]*+", re.A)),
    (
        ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "npm_", "hf_"),
        pattern(
            r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_\w{20,}|glpat-[\w-]{20,}|(?:npm|hf)_[A-Za-z0-9]{34,}"
        ),
    ),
    (
        ("sk-", "k_live_", "k_test_"),
        pattern(
            _START + r"(?:sk-(?:(?:ant|proj|svcacct|admin)-[\w-]{12,}|[A-Za-z0-9]{20,}[\w-]*"
            r"|(?=[\w-]{0,40}[0-9A-Z])[\w-]{32,})|[sr]k_(?:live|test)_\w{12,})",
            re.A,
        ),
    ),
    (("akia", "asia"), pattern(_START + r"(?:AKIA|ASIA)[A-Z0-9]{16}(?![A-Z0-9])")),
    (
        ("xox", "xapp-", "hooks.slack"),
        pattern(r"(?:xox[a-z]|xapp)-[A-Za-z0-9-]{10,}|(?<=hooks\.slack\.com/services/)[A-Za-z0-9/]{16,}"),
    ),
    (("aiza", "ya29.", "gocspx-"), pattern(r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}", re.A)),
)

# Here group 1 is context that stays.
_IN_CONTEXT = (
    (("://",), pattern(r"(://[^\s/:@]*+:)(?!\$[{A-Z]|\d{2,5}[?#])[^\s/\"'<>]+(?=@)")),
    (("://",), pattern(r"(://)[\w-]{20,}+(?=@)")),
    (
        ("bearer",),
        pattern(
            r"(bearer[ \t]++)(?!(?-i:[a-z-]{1,14}|[A-Z][a-z]{1,13})\.?(?![\w.~+/=-]))[\w.~+/=-]{6,}+", re.I
        ),
    ),
    (
        ("authorization",),
        pattern(r"(authorization[\\\"']*+[:=][ \t\\\"']*+(?:basic|token|bearer) +)[\w.~+/=-]{4,}+", re.I),
    ),
    (
        ("--pass", "token ", "secret ", "key "),
        pattern(
            r"(--(?:[a-z]{1,20}-)?(?:password|token|secret|api-key) ++)"
            r"(?=[^\s\d]{0,200}+\d)(?![-$<\[])[^\s\"'`]{6,}+"
        ),
    ),
    (("--password ",), pattern(r"(--password ++)(?![-$<\[]|argument|parameter|instead)[^\s\"'`]{7,}+")),
    (("curl ",), pattern(r"( (?:-u|--user) ++[\"']?[\w.@-]++:)(?![$<\[]|\d++\b)[^\s\"'`]++")),
    (("</",), pattern(r"(<(?:password|secret|token|api-?key)>)(?![$\[])[^<>\s]++(?=</)", re.I)),
    (
        ("value",),
        pattern(r"((?:PASSWORD|SECRET|TOKEN|_KEY)\"?,?\s{1,40}+\"?value\"?: *+\"?)(?![$\[])[^\s\"]++"),
    ),
    (("env ",), pattern(r"(\bENV [A-Z0-9_]{0,60}(?:PASSWORD|SECRET|TOKEN|_KEY) ++)(?![$\[])\S++")),
)

_SECRET_WORDS = ("key", "secret", "passw", "pwd", "pass", "token", "credential", "authorization")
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


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What may stand before "key" in a name that holds no secret.
_ORDINARY_KEYS = _words(
    "primary foreign sort cache partition public pub unique index hash map dict object row column group "
    "idempotency lookup translation hot short composite duplicate missing unknown query s3 storage mon "
    "tur don hoc"
)
_FLAGS = ("--password", "--token", "--secret", "--api-key")
_FUSED_KEYS = _words("api secret access private license auth app master signing ssh pass")
# What may follow the telling word, as in `API_KEY_PROD`.
_VARIANTS = _words("prod production live dev staging stage value val old new v base b hex")
# Last words of names such as `password_file`, which describe a secret without holding it.
_ABOUT_A_SECRET = _words(
    "file path dir name id length len min max count field label hint policy url type expiry ttl reset "
    "required changed validation test tests input form strength ref arn"
)


@lru_cache(maxsize=4096)
def _secrecy(name: str) -> str | None:
    """`sure` if the name always holds a secret, `maybe` if prose uses it too, else None."""
    if len(name) > 80 or not any(word in name.lower() for word in _SECRET_WORDS):
        return None
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    while len(words) > 1 and (words[-1] in _VARIANTS or (words[-1] == "test" and name.isupper())):
        words.pop()
    if not words or words[-1] in _ABOUT_A_SECRET or words[0] in ("max", "tests"):
        return None
    if name == "Pwd":  # As in a connection string; `PWD` is a folder.
        return "sure"
    last = words[-1]
    if any(word.endswith(("password", "passwords", "passwd", "passphrase", "secret")) for word in words):
        return "sure"
    if last in ("secrets", "credentials", "credential", "authorization") or words[-2:] == ["api", "keys"]:
        return "sure" if len(words) > 1 else "maybe"
    if last in ("pwd", "pass"):
        return "sure" if len(words) > 1 and (name.isupper() or words[-2] in ("db", "user", "smtp")) else None
    if last.endswith("token"):
        return "maybe" if name in ("token", "Token") else "sure"
    if last == "key" or (last.endswith("key") and last[:-3] in _FUSED_KEYS):
        owner = last[:-3] or (words[-2] if len(words) > 1 else "")
        return None if owner in _ORDINARY_KEYS else "sure" if owner or name.isupper() else "maybe"
    return None


def _looks_random(value: str) -> bool:
    return len(value) >= 20 or (len(value) >= 6 and any(char.isdigit() for char in value))


class Scrubber:
    """The built-in patterns plus the owner's own."""

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._own = []
        for source in patterns:
            try:
                self._own.append(re.compile(source))
            except (re.error, OverflowError, RecursionError) as error:
                raise UsageError(
                    f"{source!r} in scrub_patterns or --scrub is not a regular expression: {error}."
                ) from error

    def shapes(self, text: str) -> str:
        """Remove only what is a secret by its shape."""
        lower = text.lower()
        for hints, shape in _KEY_SHAPES:
            if any(hint in lower for hint in hints):
                text = shape().sub(REDACTED, text)
        return text

    def keys(self, text: str) -> str:
        """Remove key shapes and the owner's patterns. For text that comes from a plan."""
        text = self.shapes(text)
        for own in self._own:
            parts = text.split(REDACTED)  # So that scrubbing twice equals scrubbing once.
            text = REDACTED.join(own.sub(lambda m: REDACTED if m[0] else "", part) for part in parts)
        return text

    def text(self, text: str) -> str:
        if "\x1b" in text:
            # Colour codes can split a name from its value. They go only where they hide a secret.
            plain = COLOUR_CODES().sub("", text)
            if (clean := self._plain_text(plain)) != plain:
                return clean
        return self._plain_text(text)

    def data(self, value: Any, secret: bool = False) -> Any:
        """A copy of JSON-like data with every string scrubbed, keys included."""
        if isinstance(value, dict):
            clean: dict[str, Any] = {}
            for key, item in value.items():
                name = self.text(key)
                name += f" {len(clean)}" if name in clean else ""
                clean[name] = self.data(item, secret or _holds_a_secret(value, key))
            return clean
        if isinstance(value, list | tuple):
            return [
                self.data(item, secret or flag in _FLAGS)
                for flag, item in zip([None, *value], value, strict=False)
            ]
        if secret and value not in (None, "") and not isinstance(value, bool):
            return REDACTED
        return self.text(value) if isinstance(value, str) else value

    def source(self, text: str, data: Any) -> str:
        """The text that `data` was read from, less the data's secrets, however they were laid out."""
        text = self.text(text)
        for word in islice(_secrets_in(data), 200):
            text = text.replace(word, REDACTED)
        return text

    def _plain_text(self, text: str) -> str:
        text = self.keys(text)
        lower = text.lower()
        for hints, shape in _IN_CONTEXT:
            if any(hint in lower for hint in hints):
                text = shape().sub(rf"\1{REDACTED}", text)
        return _scrub_assignments(text) if any(word in lower for word in _SECRET_WORDS) else text


def _holds_a_secret(fields: dict[str, Any], key: str) -> bool:
    if key.lower() == "key":
        return isinstance(fields[key], str) and _looks_random(fields[key])
    if key == "value" and isinstance(fields.get("name"), str):
        return _secrecy(fields["name"]) == "sure"
    return _secrecy(key) is not None


def _secrets_in(value: Any, secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _secrets_in(item, secret or _holds_a_secret(value, key))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, secret)
    elif secret and isinstance(value, str):
        yield from (word for word in value.split() if len(word) > 3 and word not in REDACTED)


def _scrub_assignments(text: str) -> str:
    parts, done = [], 0
    for found in _ASSIGNMENT().finditer(text):
        secrecy = _secrecy(found["name"]) if found.start() >= done else None
        if secrecy and (span := _secret_span(text, found, secrecy)):
            parts += [text[done : span[0]], REDACTED]
            done = span[1]
    return "".join(parts) + text[done:]


_BLOCK_HEAD = pattern(r"(?:[|>][-+0-9]{0,2}[ \t]*+)?\r?\n")
_LINE_END = pattern(r"[ \t]*+(?:[\r\n\"'`,;}#]|\\[nr\"]|$)")
_REST_OF_LINE = pattern(r"[^\r\n]*+")
_CODE = pattern(r"[A-Za-z_][\w.]*+[(\[](?!\d{3})|(?:self|this|os|process|config|settings|args|req|request)\.")
_COLLECTION = pattern(r"\[\s*+(?!\]|REDACT|[REDACT]*…)|\{\s*+(?:\\?[\"']|[\w-]++:)")
_BRACKET = pattern(r"""[\[\]{}]|"(?:[^"\\\n]|\\.)*+"|\\.""")
_LOOK_AHEAD = 20_000


def _secret_span(text: str, found: re.Match[str], secrecy: str) -> tuple[int, int] | None:
    """Where the secret of an assignment lies, or None if this is prose, code or a placeholder."""
    sign, start = found["sign"], found.end()
    before = text[max(0, found.start() - 200) : found.start()].rpartition("\n")[2]
    opens_line = not before.strip(" \t-\"'")
    if opens_line and ":" in sign and (head := _BLOCK_HEAD().match(text, start)):
        return _indented_span(text, head.end(), len(before)) if found["name"].lower() != "key" else None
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
    if secrecy == "maybe" and spaced and not _looks_random(word):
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
    block = re.compile(rf"(?:(?:[ \t]{{{indent + 1},}}+| {{{indent}}}(?=- ))\S[^\n]*+(?:\s*\n|$))++").match(
        text, start
    )
    if not block or block[0].strip(" \t\r\n-") in (REDACTED, f'"{REDACTED}"'):
        return None
    return block.end() - len(block[0].lstrip()), start + len(block[0].rstrip())
