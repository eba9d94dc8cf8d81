"""The timestamps of a session. They are kept as written, and any of them may be missing."""

from datetime import UTC, datetime


def moment(timestamp: str | None) -> datetime | None:
    """None unless it is an ISO 8601 time. One without a time zone is taken as UTC."""
    if timestamp is None:
        return None
    try:
        parsed = datetime.fromisoformat(timestamp)
    except ValueError:
        return None
    if parsed.tzinfo is None:
        return parsed.replace(tzinfo=UTC)
    return parsed


def elapsed_ms(start: str | None, end: str | None) -> int | None:
    """None if either time is unknown, or the end comes before the start."""
    started = moment(start)
    ended = moment(end)
    if started is None or ended is None or ended < started:
        return None
    return round((ended - started).total_seconds() * 1000)
