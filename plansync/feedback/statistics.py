"""A session's figures. They are always computed, never copied from the input."""

from collections import Counter
from typing import NamedTuple

from plansync.feedback.session import Call, Exchange, Session, Tokens
from plansync.feedback.times import elapsed_ms, moment

_CHARACTERS_PER_TOKEN = 4


class TokenEstimates(NamedTuple):
    total_input: float
    total_output: float
    total: float


class ToolPerformance(NamedTuple):
    avg_duration_ms: float | None
    tool_usage: dict[str, int]


class Statistics(NamedTuple):
    """The fields are those of the report's `statistics`, in its order."""

    total_exchanges: int
    total_tool_calls: int
    total_errors: int
    duration_seconds: float | None
    token_estimates: TokenEstimates
    tool_performance: ToolPerformance
    error_breakdown: dict[str, int]


def statistics(session: Session) -> Statistics:
    calls = session.calls
    return Statistics(
        total_exchanges=len(session.exchanges),
        total_tool_calls=len(calls),
        total_errors=len(session.errors),
        duration_seconds=_duration_seconds(session),
        token_estimates=_token_estimates(session),
        tool_performance=ToolPerformance(
            avg_duration_ms=_average_duration_ms(calls),
            tool_usage=dict(Counter(call.name for call in calls)),
        ),
        error_breakdown=dict(Counter(error.type for error in session.errors)),
    )


def tokens_of(exchange: Exchange) -> Tokens:
    """The transcript's own figures where it has them, or else an estimate from the text."""
    input_tokens = exchange.input_tokens
    if input_tokens is None:
        prompt = exchange.prompt.value or ""
        input_tokens = len(prompt) // _CHARACTERS_PER_TOKEN

    output_tokens = exchange.output_tokens
    if output_tokens is None:
        characters = sum(len(reply.value) for reply in exchange.replies)
        output_tokens = characters // _CHARACTERS_PER_TOKEN
    return Tokens(input_tokens, output_tokens)


def _token_estimates(session: Session) -> TokenEstimates:
    tokens = session.tokens
    if tokens is None:
        by_exchange = [tokens_of(exchange) for exchange in session.exchanges]
        tokens = Tokens(
            input=sum(counted.input for counted in by_exchange),
            output=sum(counted.output for counted in by_exchange),
        )
    return TokenEstimates(
        total_input=tokens.input,
        total_output=tokens.output,
        total=tokens.input + tokens.output,
    )


def _average_duration_ms(calls: list[Call]) -> float | None:
    durations = [call.duration_ms for call in calls if call.duration_ms is not None]
    if not durations:
        return None
    return sum(durations) / len(durations)


def _duration_seconds(session: Session) -> float | None:
    """From the stated start to the stated end, or else across all exchanges and calls."""
    elapsed = elapsed_ms(session.metadata.start_time, session.metadata.end_time)
    if elapsed is not None:
        return elapsed / 1000

    timestamps = [exchange.timestamp for exchange in session.exchanges]
    timestamps += [call.timestamp for call in session.calls]
    moments = [instant for instant in map(moment, timestamps) if instant]
    if len(moments) <= 1:
        return None
    return (max(moments) - min(moments)).total_seconds()
