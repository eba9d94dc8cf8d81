"""The refs that hold the claim store on a remote.

Each task belongs to one of many, so that clones with different tasks rarely meet. Each version of
one is a commit with no parent, so nothing piles up.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

from msgspec import Struct

from plansync.claims.store import MAX_BYTES, ClaimStore, decode_store, is_answered_by
from plansync.core import files
from plansync.core.git import Repository
from plansync.core.git_network import Network
from plansync.core.text import digest
from plansync.state.peers import Claim, SharedRecord

_SHARDS = 1024
# The only one that 0.2.0 reads. In a later format, it has that version refuse to claim.
_FIRST = "board"
_FILE = "board.json"
_NOBODY = {"NAME": "plansync", "EMAIL": "plansync@invalid"}
_EMPTY = ClaimStore([], [])


class Shard(Struct, frozen=True):
    commit: str
    store: ClaimStore
    is_of_the_old_format: bool


class Fetched(Struct, frozen=True):
    shards: dict[str, Shard]
    default_tip: str | None

    @property
    def store(self) -> ClaimStore:
        stores = [shard.store for shard in self.shards.values()]
        records = [shared for store in stores for shared in store.records]
        records.sort(key=lambda shared: shared.row.sequence)
        return ClaimStore([claim for store in stores for claim in store.claims], records)

    def changes_for(self, wanted: ClaimStore) -> dict[str, ClaimStore]:
        """The shards that must change to hold that. An entry stays in the shard that has it."""
        homes: dict[Claim | str, str] = {}
        for name, shard in self.shards.items():
            homes |= dict.fromkeys(shard.store.claims, name)
            homes |= {shared.row.id: name for shared in shard.store.records}
        claims = self.store.claims
        stores: dict[str, ClaimStore] = defaultdict(lambda: ClaimStore([], []))
        for claim in wanted.claims:
            stores[homes.get(claim) or _shard_of(claim)].claims.append(claim)
        for shared in wanted.records:
            stores[homes.get(shared.row.id) or _shard_for(shared, claims)].records.append(shared)

        changes = {}
        for name in {*stores, *self.shards}:
            old = self.shards[name].store if name in self.shards else _EMPTY
            new = stores[name]
            if (set(new.claims), _ids_in(new)) != (set(old.claims), _ids_in(old)):
                has_lost_records = not _ids_in(old) <= _ids_in(new)
                pruned_at = wanted.pruned_at if has_lost_records else old.pruned_at
                changes[name] = ClaimStore(new.claims, new.records, pruned_at)
        return changes

    @property
    def stop_for_old_clones(self) -> dict[str, ClaimStore]:
        first = self.shards.get(_FIRST)
        if first and not first.is_of_the_old_format:
            return {}
        return {_FIRST: first.store if first else _EMPTY}


def _ids_in(store: ClaimStore) -> set[str]:
    return {shared.row.id for shared in store.records}


def _shard_of(claim: Claim) -> str:
    return _name_for(claim.top or claim.address.task.key)


def _shard_for(shared: SharedRecord, claims: list[Claim]) -> str:
    """That of the claim which it ends, so that nobody sees the one gone and not the other."""
    assert shared.row.task
    ended = (claim for claim in claims if is_answered_by(claim, shared.row))
    return next(map(_shard_of, ended), _name_for(shared.row.task.key))


def _name_for(key: str) -> str:
    return f"{int(digest(key), 16) % _SHARDS:03x}"


class ShardRefs:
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

    def fetch(self, clean: Callable[[str], str]) -> Fetched:
        """All of them and the default branch, in one round trip."""
        # With a pattern, it is no error that there is none yet.
        shards = f"+{self._on_the_remote}/*:{self._here}/*"
        tip = self._network.fetch_branch(self._default_branch, f"{self._here}-default", shards)
        listing = ("for-each-ref", "--format=%(refname:lstrip=-1) %(objectname)", f"{self._here}/")
        commits = dict(map(str.split, self._repository.text(*listing).splitlines()))
        contents = self._contents_of([f"{commit}:{_FILE}" for commit in commits.values()])
        return Fetched(
            {
                name: Shard(commit, decode_store(data, clean), _is_old(data))
                for (name, commit), data in zip(commits.items(), contents, strict=True)
            },
            tip,
        )

    def _contents_of(self, names: list[str]) -> list[bytes | None]:
        """None for one that is too large."""
        if not names:
            return []
        feed = "".join(f"{name}\n" for name in names).encode()
        sizes = self._repository.run("cat-file", "--batch-check=%(objectsize)", feed=feed)
        fit = [size.isdigit() and int(size) <= MAX_BYTES for size in sizes.splitlines()]
        return self._repository.blobs([name * fits for name, fits in zip(names, fit, strict=True)])

    def swap(self, fetched: Fetched, stores: Mapping[str, ClaimStore]) -> dict[str, str]:
        """Each on its own, if it has not moved. Returns why not, for those that were refused."""
        commits = {}
        leases = []
        for name, store in stores.items():
            ref = f"{self._on_the_remote}/{name}"
            commits[ref] = self._commit_of(store.encode())
            old = fetched.shards[name].commit if name in fetched.shards else ""
            leases.append(f"--force-with-lease={ref}:{old}")
        refused = self._network.push_each(commits, "--no-verify", "--no-signed", *leases)
        return {ref.rpartition("/")[2]: cause for ref, cause in refused.items()}

    def _commit_of(self, data: bytes) -> str:
        git = self._repository
        blob = git.run("hash-object", "-w", "--stdin", feed=data).decode().strip()
        tree = git.run("mktree", feed=f"100644 blob {blob}\t{_FILE}\n".encode()).decode().strip()
        return git.text("commit-tree", "--no-gpg-sign", "-m", f"Claims {files.unique()}", tree)


def _is_old(data: bytes | None) -> bool:
    return not (data or b"").startswith(_EMPTY.encode().partition(b",")[0])
