"""Fetching and pushing with nobody at the keyboard: no prompt, and a time limit."""

import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress

from plansync.core.errors import Busy
from plansync.core.git import NO_HOUSEKEEPING, Repository, git_version
from plansync.core.processes import end_with_children
from plansync.core.text import one_line

_NO_PROMPTS = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "LC_ALL": "C"}
_CAN_SPARE_FETCH_HEAD = (2, 29)


class Unavailable(Busy):
    """The remote cannot be reached, hangs, wants a password, or refuses."""

    code = "remote-unavailable"


class Refused(Unavailable):
    """git has ended by itself, with an error. For a push, someone else may have been first."""

    printed = ""


class Network:
    def __init__(self, repository: Repository, remote: str, timeout: float) -> None:
        self.remote = remote
        self._repository = repository
        self._timeout = timeout

    def fetch(self, *refspecs: str) -> None:
        """Nothing but the refs that are named changes."""
        options = ["--no-tags", "--prune", "--refmap=", "--no-recurse-submodules", "--quiet"]
        if git_version() >= _CAN_SPARE_FETCH_HEAD:
            options.append("--no-write-fetch-head")  # A `git pull` may be about to read it.
        self._run("-c", "fetch.pruneTags=false", "fetch", *options, self.remote, *refspecs)

    def fetch_branch(self, branch: str, into: str, *other_refspecs: str) -> str | None:
        """Returns its commit, or None if the remote has no such branch."""
        try:
            self.fetch(f"+refs/heads/{branch}:{into}", *other_refspecs)
        except Refused as refusal:
            if "couldn't find remote ref" not in str(refusal).lower():
                raise
            if other_refspecs:
                self.fetch(*other_refspecs)
            return None
        return self._repository.commit(into)

    def push(self, commit: str, ref: str, *options: str) -> None:
        usual = ["--quiet", "--no-follow-tags", "--recurse-submodules=no"]
        self._run("push", *usual, *options, self.remote, f"{commit}:{ref}")

    def push_each(self, commits: Mapping[str, str], *options: str) -> dict[str, str]:
        """To each ref its commit. Returns the refs that were refused, with the cause."""
        usual = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no"]
        refspecs = [f"{commit}:{ref}" for ref, commit in commits.items()]
        try:
            self._run("push", *usual, *options, self.remote, *refspecs)
        except Refused as refusal:
            accepted = re.findall(r"^[ +*=]\t\w+:(\S+)\t", refusal.printed, re.MULTILINE)
            return {ref: str(refusal) for ref in commits if ref not in accepted}
        return {}

    def _run(self, *arguments: str) -> None:
        # A file, because a helper that git leaves running would hold a pipe open.
        with tempfile.TemporaryFile() as printed:
            git = subprocess.Popen(
                ["git", *NO_HOUSEKEEPING, *arguments],
                cwd=self._repository.top,
                env=self._repository.environment | _NO_PROMPTS,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                start_new_session=True,  # Without a terminal, ssh cannot ask either.
            )
            try:
                git.wait(self._timeout)
            except subprocess.TimeoutExpired:
                message = f"{self.remote} did not answer within {self._timeout:g} s."
                raise Unavailable(message) from None
            finally:
                _end(git)
            printed.seek(0)
            if git.returncode:
                output = printed.read(65536)
                refusal = Refused(f"{self.remote} failed: {_cause_in(output)}.")
                refusal.printed = output.decode("utf-8", "replace")
                raise refusal


def _end(git: subprocess.Popen[bytes]) -> None:
    """Gently, so that it removes its lock files."""
    if git.poll() is not None:
        return
    end_with_children(git, signal.SIGTERM)
    with suppress(subprocess.TimeoutExpired):
        git.wait(1)
    git.kill()
    git.wait()


def _cause_in(printed: bytes) -> str:
    from plansync.core.secrets import Scrubber

    lines = printed.decode("utf-8", "replace").splitlines()
    telling = [
        line for line in lines if line.strip() and not line.startswith(("hint:", "To ", "Done"))
    ]
    return one_line(Scrubber().text(" ".join(telling[:3])), 400).rstrip(".")
