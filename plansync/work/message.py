"""The message of a landing's commit. An agent's words stay words in it."""

import re
import textwrap
from collections.abc import Sequence

from plansync.core.text import one_line, printable
from plansync.work.job import Job
from plansync.work.store import Attempt

TRAILER = "Plansync-Task"
_LINE_WIDTH = 72
_MAX_BODY = 2000
# Hosts and CI services act on these: a skip, an issue, a person, a trailer, or a quick action.
_ACTS_ON_A_HOST = re.compile(
    r"""
    \[ (?= [^\]]*? \b (?: skip | ci | no ) \b ) | \*\*\* (?= NO_CI )
    | [#!] (?= \d | close ) | @ (?= \w )
    | \b GH (?= -\d ) | / (?= (?: issues | pulls? | merge_requests ) / \d )
    | ^ [ ]* / (?= \w ) | ^ [ ]* \w+ (?= (?: - \w+ )+ : )
    """,
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
_WORD_JOINER = "\u2060"  # It has no width.


def as_words(text: str) -> str:
    return _ACTS_ON_A_HOST.sub(rf"\g<0>{_WORD_JOINER}", printable(text))


def title_of(job: Job) -> str:
    return printable(one_line(job.task.title, _LINE_WIDTH))


def message_for(subject: str, work: Sequence[tuple[Attempt, Job]]) -> str:
    """The last of them names the commit."""
    texts = [text for attempt, _ in work for text in (attempt.result.evidence, *attempt.messages)]
    bodies = [as_words(_wrapped(text)) for text in dict.fromkeys(texts) if text.strip()]
    subject = subject.replace("{title}", title_of(work[-1][1]))
    trailers = "\n".join(f"{TRAILER}: {job.task.ref}" for _, job in work)
    return "\n\n".join([subject, *bodies, trailers]) + "\n"


def _wrapped(text: str) -> str:
    """Hooks such as commitlint refuse long lines, and the agent could do nothing about that."""
    lines = text.strip()[:_MAX_BODY].splitlines()
    return "\n".join(textwrap.fill(line, _LINE_WIDTH, break_on_hyphens=False) for line in lines)
