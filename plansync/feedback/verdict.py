"""What a session was about and how it ended, by plain rules."""

from plansync.feedback.session import Session

OUTCOMES = ("success", "failure", "partial")

_BY_ENDING = {
    "error": ("failure", "the session ends on an error"),
    "failed call": ("failure", "the session ends on a failed tool call"),
    "interruption": ("partial", "the last turn was interrupted"),
    "unanswered": ("partial", "the last prompt has no answer"),
    "call": ("partial", "the session ends in the middle of its work"),
}


def task_of(session: Session) -> str:
    """The first prompt."""
    return next(filter(None, (exchange.prompt.value for exchange in session.exchanges)), "")


def outcome_of(session: Session) -> tuple[str, str]:
    """The outcome and its reason."""
    last = session.exchanges[-1]
    if last.ending in _BY_ENDING:
        return _BY_ENDING[last.ending]
    if last.calls and last.calls[-1].error and last.calls[-1].error.value:
        return "partial", "the last prompt was answered, but the last tool call failed"
    return "success", "the last prompt was answered"
