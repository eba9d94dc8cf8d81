"""Trying again while another process is in the way."""

from collections.abc import Callable


def retrying(
    refusal: type[BaseException], seconds: float, longest_pause: float = 0.25
) -> Callable[..., None]:
    """Calls a function until it stops raising `refusal`, with jittered backoff up to a deadline."""
    from tenacity import (
        Retrying,
        retry_if_exception_type,
        stop_after_delay,
        wait_random_exponential,
    )

    return Retrying(
        retry=retry_if_exception_type(refusal),
        wait=wait_random_exponential(multiplier=longest_pause / 25, min=0.005, max=longest_pause),
        stop=stop_after_delay(seconds),
        reraise=True,
    )
