"""A session's figures. They are always computed, never copied from the input."""

from collections import Counter
from typing import Any

from plansync.feedback.session import Exchange, Session, elapsed_ms, moment

_CHARACTERS_PER_TOKEN = 4


def tokens(exchange: Exchange) -> tuple[float, float]:
    """Input and output: the transcript's own figures, else an estimate from the text."""
    read, written = exchange.input_tokens, exchange.output_tokens
    if read is None:
        read = len(exchange.prompt.value or "") // _CHARACTERS_PER_TOKEN
    if written is None:
        written = sum(len(reply.value) for reply in exchange.replies) // _CHARACTERS_PER_TOKEN
    return read, written


def _duration_seconds(session: Session) -> float | None:
    elapsed = elapsed_ms(session.metadata["start_time"], session.metadata["end_time"])
    if elapsed is None:
        times = [exchange.timestamp for exchange in session.exchanges]
        times += [call.timestamp for exchange in session.exchanges for call in exchange.calls]
        known = sorted(filter(None, map(moment, times)))
        return (known[-1] - known[0]).total_seconds() if len(known) > 1 else None
    return elapsed / 1000


def statistics(session: Session) -> dict[str, Any]:
    calls = [call for exchange in session.exchanges for call in exchange.calls]
    timed = [call.duration_ms for call in calls if call.duration_ms is not None]
    read, written = session.tokens or map(sum, zip(*map(tokens, session.exchanges), strict=True))
    return {
        "total_exchanges": len(session.exchanges),
        "total_tool_calls": len(calls),
        "total_errors": len(session.errors),
        "duration_seconds": _duration_seconds(session),
        "token_estimates": {"total_input": read, "total_output": written, "total": read + written},
        "tool_performance": {
            "avg_duration_ms": sum(timed) / len(timed) if timed else None,
            "tool_usage": dict(Counter(call.name for call in calls)),
        },
        "error_breakdown": dict(Counter(error.type for error in session.errors)),
    }
