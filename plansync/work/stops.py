"""Why an attempt, or the whole run, cannot go on. None of these uses up an attempt."""

from plansync.errors import PlansyncError


class Interrupted(Exception):
    """The run is being stopped, so whatever has just failed says nothing about the work."""


class Limited(Exception):
    """The agent has hit a limit on its rate or its usage."""

    def __init__(self, message: str, resets_at: float | None) -> None:
        super().__init__(message)
        self.resets_at = resets_at


class Conflict(Exception):
    """A change does not fit what has landed meanwhile."""


class Reworded(Exception):
    """A task now asks for something other than what its agent was given."""


class Overtaken(Exception):
    """A task was finished, removed or taken over by someone else."""


class Moved(Exception):
    """The branch got another commit during a landing."""


class NeedsAPerson(PlansyncError):
    """The run ends, and its code is the `reason`."""

    exit_code = 3
