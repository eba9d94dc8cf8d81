"""The ref that holds the board. Each version is a commit with no parent, so nothing piles up."""

from typing import NamedTuple

from plansync.git.network import Network
from plansync.git.repository import Repository
from plansync.remote.board import MAX_BYTES
from plansync.storage import files
from plansync.text import digest

_FILE = "board.json"
_NOBODY = {"NAME": "plansync", "EMAIL": "plansync@invalid"}


class Fetched(NamedTuple):
    commit: str | None  # None if the remote has no board yet.
    data: bytes | None
    default_tip: str | None


class BoardRef:
    def __init__(self, repository: Repository, network: Network, default_branch: str) -> None:
        author = {
            f"GIT_{role}_{name}": value
            for role in ("AUTHOR", "COMMITTER")
            for name, value in _NOBODY.items()
        }
        self._repository = repository.with_variables(**author)
        self._network = network
        self._default_branch = default_branch
        project = digest(repository.prefix)
        self._on_the_remote = f"refs/plansync/claims/{project}"
        self._here = f"refs/plansync/seen/{project}"

    def fetch(self) -> Fetched:
        """The board and the default branch, in one round trip."""
        # With a pattern, it is no error that there is no board yet.
        boards = f"+{self._on_the_remote}/*:{self._here}/*"
        tip = self._network.fetch_branch(self._default_branch, f"{self._here}-default", boards)
        ref = f"{self._here}/board"
        commit = self._repository.text("for-each-ref", "--format=%(objectname)", ref) or None
        return Fetched(commit, self._content_of(commit) if commit else None, tip)

    def _content_of(self, commit: str) -> bytes | None:
        name = f"{commit}:{_FILE}"
        header = self._repository.run("cat-file", "--batch-check", feed=name.encode()).split()
        if not header[-1].isdigit() or int(header[-1]) > MAX_BYTES:
            return None
        (data,) = self._repository.blobs([name])
        return data

    def commit_of(self, data: bytes) -> str:
        git = self._repository
        blob = git.run("hash-object", "-w", "--stdin", feed=data).decode().strip()
        tree = git.run("mktree", feed=f"100644 blob {blob}\t{_FILE}\n".encode()).decode().strip()
        return git.text("commit-tree", "--no-gpg-sign", "-m", f"Claims {files.unique()}", tree)

    def swap(self, old: str | None, new: str) -> None:
        """Raises `Refused` if the ref is no longer at `old`."""
        ref = f"{self._on_the_remote}/board"
        lease = f"--force-with-lease={ref}:{old or ''}"
        self._network.push(new, ref, "--no-verify", "--no-signed", lease)
