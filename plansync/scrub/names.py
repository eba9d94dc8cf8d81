"""Whether the name of a variable or key says that it holds a secret."""

import re
from enum import StrEnum
from functools import lru_cache

from plansync.text import pattern


class Secrecy(StrEnum):
    SURE = "sure"  # The name always holds a secret, as `DB_PASSWORD` does.
    MAYBE = "maybe"  # Prose and code use it too, as they do `token`.


def _set_of(words: str) -> frozenset[str]:
    return frozenset(words.split())


SECRET_FLAGS = ("--password", "--token", "--secret", "--api-key")

_LONGEST_NAME = 80
_RANDOM_LENGTH = 20
_RANDOM_LENGTH_WITH_A_DIGIT = 6

# Every secret name holds one of these.
_TELLING_PARTS = ("key", "secret", "pwd", "pass", "token", "credential", "authorization")
_PASSWORD_ENDINGS = ("password", "passwords", "passwd", "passphrase", "secret")
_CREDENTIAL_WORDS = ("secrets", "credentials", "credential", "authorization")
_PASSWORD_ABBREVIATIONS = ("pwd", "pass")
_PASSWORD_OWNERS = ("db", "user", "smtp")

# What may stand before "key" in a name that holds no secret.
_ORDINARY_KEYS = _set_of(
    "primary foreign sort cache partition public pub unique index hash map dict object row "
    "column group idempotency lookup translation hot short composite duplicate missing unknown "
    "query s3 storage mon tur don hoc"
)
# What may be joined to "key" in one word, as in `apikey`.
_JOINED_KEYS = _set_of("api secret access private license auth app master signing ssh pass")
# What may follow the telling word, as in `API_KEY_PROD`.
_VARIANTS = _set_of("prod production live dev staging stage value val old new v base b hex")
# Names such as `password_file` and `max_tokens` describe a secret without holding it.
_DESCRIBING_FIRST_WORDS = ("max", "tests")
_DESCRIBING_LAST_WORDS = _set_of(
    "file path dir name id length len min max count field label hint policy url type expiry ttl "
    "reset required changed validation test tests input form strength ref arn"
)

_WORD = pattern(
    r"""
    [A-Z]+ (?![a-z])  # API, also in APIKey
  | [A-Z]? [a-z]+     # Key or key
    """,
    re.VERBOSE,
)


def may_name_a_secret(text: str) -> bool:
    """A quick test that rules out most text."""
    lower = text.lower()
    return any(part in lower for part in _TELLING_PARTS)


def looks_random(value: str) -> bool:
    if len(value) >= _RANDOM_LENGTH:
        return True
    has_digit = any(character.isdigit() for character in value)
    return has_digit and len(value) >= _RANDOM_LENGTH_WITH_A_DIGIT


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> Secrecy | None:
    """None if the name holds no secret."""
    if len(name) > _LONGEST_NAME or not may_name_a_secret(name):
        return None
    words = _telling_words(name)
    if not words:
        return None
    last = words[-1]
    qualifier = words[-2] if len(words) > 1 else ""

    if words[0] in _DESCRIBING_FIRST_WORDS or last in _DESCRIBING_LAST_WORDS:
        return None
    if any(word.endswith(_PASSWORD_ENDINGS) for word in words):
        return Secrecy.SURE
    if last in _CREDENTIAL_WORDS:
        return _sure_if(qualifier != "")
    if last in _PASSWORD_ABBREVIATIONS:
        return _secrecy_of_abbreviation(name, qualifier)
    if last.endswith("token"):
        return _sure_if(name not in ("token", "Token"))
    if last == "keys" and qualifier == "api":
        return Secrecy.SURE
    if last == "key" and qualifier not in _ORDINARY_KEYS:
        return _sure_if(qualifier != "" or name.isupper())
    if last.endswith("key") and last.removesuffix("key") in _JOINED_KEYS:
        return Secrecy.SURE
    return None


def _telling_words(name: str) -> list[str]:
    """The name's words, less those that name a variant: `apiKeyProd` gives `api` and `key`."""
    words = [word.lower() for word in _WORD().findall(name)]
    while len(words) > 1 and _is_variant(words[-1], name):
        words.pop()
    return words


def _is_variant(word: str, name: str) -> bool:
    if word == "test":
        return name.isupper()  # `API_KEY_TEST` is a key, but `api_key_test` is a test.
    return word in _VARIANTS


def _secrecy_of_abbreviation(name: str, qualifier: str) -> Secrecy | None:
    """Alone, `PWD` is a folder and `pass` is a verdict."""
    if name == "Pwd":  # As in a connection string.
        return Secrecy.SURE
    if qualifier in _PASSWORD_OWNERS or (qualifier and name.isupper()):
        return Secrecy.SURE
    return None


def _sure_if(condition: bool) -> Secrecy:
    if condition:
        return Secrecy.SURE
    return Secrecy.MAYBE
