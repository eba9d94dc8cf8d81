"""Whether a variable's or key's name says that it holds a secret."""

import re
from functools import lru_cache

SECRET_WORDS = ("key", "secret", "passw", "pwd", "pass", "token", "credential", "authorization")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What may stand before "key" in a name that holds no secret.
_ORDINARY_KEYS = _words(
    "primary foreign sort cache partition public pub unique index hash map dict object row column group "
    "idempotency lookup translation hot short composite duplicate missing unknown query s3 storage mon "
    "tur don hoc"
)
FLAGS = ("--password", "--token", "--secret", "--api-key")
_FUSED_KEYS = _words("api secret access private license auth app master signing ssh pass")
# What may follow the telling word, as in `API_KEY_PROD`.
_VARIANTS = _words("prod production live dev staging stage value val old new v base b hex")
# Last words of names such as `password_file`, which describe a secret without holding it.
_ABOUT_A_SECRET = _words(
    "file path dir name id length len min max count field label hint policy url type expiry ttl reset "
    "required changed validation test tests input form strength ref arn"
)


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> str | None:
    """`sure` if the name always holds a secret, `maybe` if prose uses it too, else None."""
    if len(name) > 80 or not any(word in name.lower() for word in SECRET_WORDS):
        return None
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
    while len(words) > 1 and (words[-1] in _VARIANTS or (words[-1] == "test" and name.isupper())):
        words.pop()
    if not words or words[-1] in _ABOUT_A_SECRET or words[0] in ("max", "tests"):
        return None
    if name == "Pwd":  # As in a connection string; `PWD` is a folder.
        return "sure"
    last = words[-1]
    if any(
        word.endswith(("password", "passwords", "passwd", "passphrase", "secret")) for word in words
    ):
        return "sure"
    if last in ("secrets", "credentials", "credential", "authorization") or words[-2:] == [
        "api",
        "keys",
    ]:
        return "sure" if len(words) > 1 else "maybe"
    if last in ("pwd", "pass"):
        return (
            "sure"
            if len(words) > 1 and (name.isupper() or words[-2] in ("db", "user", "smtp"))
            else None
        )
    if last.endswith("token"):
        return "maybe" if name in ("token", "Token") else "sure"
    if last == "key" or (last.endswith("key") and last[:-3] in _FUSED_KEYS):
        owner = last[:-3] or (words[-2] if len(words) > 1 else "")
        return None if owner in _ORDINARY_KEYS else "sure" if owner or name.isupper() else "maybe"
    return None


def looks_random(value: str) -> bool:
    return len(value) >= 20 or (len(value) >= 6 and any(char.isdigit() for char in value))
