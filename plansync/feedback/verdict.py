"""What a session was about and how it ended, by plain rules."""

from enum import StrEnum
from typing import NamedTuple

from plansync.feedback.session import Ending, Exchange, Session


class Outcome(StrEnum):
    SUCCESS = "success"
    FAILURE = "failure"
    PARTIAL = "partial"


OUTCOMES = tuple(outcome.value for outcome in Outcome)


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str


_BY_ENDING = {
    Ending.REPLY: Verdict(Outcome.SUCCESS, "the last prompt was answered"),
    Ending.ERROR: Verdict(Outcome.FAILURE, "the session ends on an error"),
    Ending.FAILED_CALL: Verdict(Outcome.FAILURE, "the session ends on a failed tool call"),
    Ending.INTERRUPTION: Verdict(Outcome.PARTIAL, "the last turn was interrupted"),
    Ending.PROMPT: Verdict(Outcome.PARTIAL, "the last prompt has no answer"),
    Ending.CALL: Verdict(Outcome.PARTIAL, "the session ends in the middle of its work"),
}


def task_of(session: Session) -> str:
    """The first prompt that has any text."""
    for exchange in session.exchanges:
        prompt: str | None = exchange.prompt.value
        if prompt:
            return prompt
    return ""


def outcome_of(session: Session) -> Verdict:
    """How the session ends. This says nothing about the quality of its work."""
    last = session.exchanges[-1]
    if last.ending is Ending.REPLY and _has_failed_last_call(last):
        reason = "the last prompt was answered, but the last tool call failed"
        return Verdict(Outcome.PARTIAL, reason)
    return _BY_ENDING[last.ending]


def _has_failed_last_call(exchange: Exchange) -> bool:
    if not exchange.calls:
        return False
    error = exchange.calls[-1].error
    return error is not None and bool(error.value)
