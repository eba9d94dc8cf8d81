"""Sharing claims and recent records between clones, through refs on their git remote."""

import json
import os
import platform
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, reduce
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from plansync.claims.shards import Fetched, ShardRefs
from plansync.claims.store import ClaimStore, decode_store, shared_record_in
from plansync.claims.worktrees import Worktrees
from plansync.core import files, lock
from plansync.core.checkout import checkout_of, default_branch
from plansync.core.data import compact_json, read_json, write_json
from plansync.core.errors import (
    Busy,
    InvalidInput,
    Note,
    PlansyncError,
    StorageError,
    UsageError,
    explain,
)
from plansync.core.files import retrying
from plansync.core.git import Repository
from plansync.core.git_network import Network, Refused, Unavailable
from plansync.core.secrets import Scrubber
from plansync.core.settings import Settings
from plansync.core.text import digest, slug, utf8
from plansync.records import documents
from plansync.records.days import base_name
from plansync.records.history import History
from plansync.records.in_git import ids_among
from plansync.records.record import record_in, row_of
from plansync.records.rows import Row
from plansync.state.peers import Claim, Decision, SharedRecord
from plansync.state.snapshot import Snapshot
from plansync.state.views import RemoteView
from plansync.storage.cache import Cache
from plansync.storage.layout import Layout

# What a clone remembers of its remote: the store as last seen, and what it has yet to tell.


class Seen(Struct, frozen=True):
    store: ClaimStore
    at: float | None = None
    default_tip: str | None = None


class LocalCopy:
    """It lies in git's common folder, so all worktrees have the same."""

    def __init__(self, folder: str, clean: Callable[[str], str]) -> None:
        self._folder = folder
        self._clean = clean
        self._seen_file = f"{folder}/seen"
        self._outbox = f"{folder}/outbox"
        self.lock_file = f"{folder}/lock"
        self._last_read: tuple[bytes, Seen] | None = None

    @cached_property
    def machine(self) -> str:
        """This clone's name. A copy of its folder, or of its machine, gets another."""
        token_file = f"{self._folder}/id"
        with suppress(OSError):  # It is there already, or the folder is read-only.
            files.make_folder(self._folder)
            files.create(token_file, files.unique().encode())
        host = platform.node()
        unique = digest(repr([files.read(token_file), host, os.path.realpath(self._folder)]), 6)
        return f"{slug(host.partition('.')[0], 20)}-{unique}"

    def seen(self) -> Seen:
        data = files.read(self._seen_file) or b""
        if self._last_read is None or self._last_read[0] != data:
            self._last_read = data, self._decode(data)
        return self._last_read[1]

    def _decode(self, data: bytes) -> Seen:
        head, _, rest = data.partition(b"\n")
        try:
            at, default_tip = json.loads(head)
        except (ValueError, TypeError):
            return Seen(ClaimStore([], []))
        return Seen(decode_store(rest, self._clean), at, default_tip)

    def remember(self, store: ClaimStore, at: float, default_tip: str | None) -> None:
        head = utf8(compact_json([at, default_tip]))
        files.write(self._seen_file, head + b"\n" + store.encode(), self._folder, durable=False)

    def outbox(self) -> list[SharedRecord]:
        records = []
        for name in files.names(self._outbox):
            with suppress(OSError, ValueError, KeyError, TypeError):
                entry = json.loads(files.read(f"{self._outbox}/{name}") or b"")
                records.append(shared_record_in(entry, self._clean))
        return sorted(records, key=lambda shared: shared.row.sequence)

    def put_in_outbox(self, shared: SharedRecord) -> None:
        entry = write_json(replace(shared, place=self.machine))
        files.write(self._path_of(shared), entry, self._folder)

    def take_from_outbox(self, records: Iterable[SharedRecord]) -> None:
        for shared in records:
            files.discard(self._path_of(shared))

    def _path_of(self, shared: SharedRecord) -> str:
        return f"{self._outbox}/{digest(shared.row.id)}.json"


# The records on the remote's default branch. A stale clone must not redo their tasks.

_KEPT = "merged"


class _Kept(Struct, frozen=True):
    tip: str
    by_blob: dict[str, list[SharedRecord]]


class MergedRecords:
    """Those that a checkout's last commit lacks. Parsing them is slow, so they are kept."""

    def __init__(self, repository: Repository, layout: Layout) -> None:
        self._repository = repository
        self._layout = layout
        self._cache = Cache(layout, writable=True)

    def at(self, tip: str, *, afresh: bool = False) -> list[SharedRecord]:
        kept = _Kept(tip="", by_blob={})
        with suppress(ValueError):
            kept = read_json(self._cache.get(_KEPT), _Kept)
        if afresh or kept.tip != tip:
            kept = _Kept(tip, self._records_by_blob(tip, kept.by_blob))
            self._cache.put(_KEPT, write_json(kept))
        return [shared for records in kept.by_blob.values() for shared in records]

    def _records_by_blob(
        self, tip: str, known: dict[str, list[SharedRecord]]
    ) -> dict[str, list[SharedRecord]]:
        folders = (f"{self._layout.executions}/", f"{self._layout.archives}/")
        changes = {}
        with suppress(PlansyncError):  # The commit may have been pruned since it was fetched.
            changes = self._repository.changes_between(self._repository.commit("HEAD"), tip)
        paths = {
            change.new: path
            for path, change in changes.items()
            if change.new and path.startswith(folders)
        }
        unknown = [blob for blob in paths if blob not in known]
        for blob, data in zip(unknown, self._repository.blobs(unknown), strict=True):
            known[blob] = list(self._read(paths[blob], data or b""))
        return {blob: known[blob] for blob in paths}

    def _read(self, path: str, data: bytes) -> Iterator[SharedRecord]:
        for file, content in self._files_in(path, data).items():
            for document in documents.split(content):
                with suppress(InvalidInput):
                    row = row_of(document, file)
                    if row and row.task:
                        record = record_in(documents.decode(document))
                        yield replace(SharedRecord.of(record, row), is_merged=True)

    def _files_in(self, path: str, data: bytes) -> dict[str, bytes]:
        by_name = {path.removeprefix(f"{self._layout.executions}/"): data}
        if path.endswith(".tar.gz"):
            from plansync.records import archive

            with suppress(InvalidInput):
                by_name = archive.unpack(data)
        return {name: by_name[name] for name in by_name if documents.is_task_file(base_name(name))}


# The `Peers` of a project with `[claims] remote`.

Now = Callable[[], datetime]

# A result is on disk before the remote is told, and its sender is waiting.
_SECONDS_TO_TELL = 5
_A_CROWD = 5
_LONGEST_PAUSE = 5
_MOST_PRUNED_AT_ONCE = 20
# A push also fails while another holds the ref's lock, though the ref has not moved yet.
_REFUSALS_THAT_ARE_FINAL = 3


class _LostTheRace(Exception):
    pass


class Remote:
    def __init__(
        self, worktrees: Worktrees, layout: Layout, home: str, config: Settings, now: Now
    ) -> None:
        """`home` is the project in the user's own checkout, where a relative URL starts."""
        assert config.claims.remote
        self.name = config.claims.remote
        self._worktrees = worktrees
        self._layout = layout
        self._home = home
        self._config = config
        self._now = now
        self._clean = Scrubber(config.scrub_patterns).text
        self._copy = LocalCopy(f"{worktrees.folder}/remote", self._clean)
        self._repository = Repository.around(layout.root)

    # From what was last seen.

    def _store(self) -> ClaimStore:
        return reduce(ClaimStore.with_record, self._copy.outbox(), self._copy.seen().store)

    def claims(self) -> list[Claim]:
        claims = self._store().claims
        return [self._as_seen_here(claim) for claim in claims]

    def _as_seen_here(self, claim: Claim) -> Claim:
        return replace(claim, machine="") if claim.machine == self._copy.machine else claim

    def shared_records(self, history: History) -> list[SharedRecord]:
        from_afar = list(self._on_the_default_branch())
        for shared in self._store().records:
            is_own = shared.place == self._copy.machine
            place = "this clone's other work" if is_own else f"the clone {shared.place}"
            if shared.branch:
                place = f"the pull request from {shared.branch}"
            from_afar.append(replace(shared, place=place))
        lacking = [shared for shared in from_afar if not history.has_record(shared.row)]
        merged_first = sorted(lacking, key=lambda shared: not shared.is_merged)
        by_id: dict[str, SharedRecord] = {}
        for shared in [*merged_first, *self._worktrees.shared_records(history)]:
            by_id.setdefault(shared.row.id, shared)
        return list(by_id.values())

    def _on_the_default_branch(self) -> Iterator[SharedRecord]:
        tip = self._copy.seen().default_tip
        if tip and self._repository:
            for shared in MergedRecords(self._repository, self._layout).at(tip):
                yield replace(shared, place=f"the default branch of {self.name}")

    def awaits_a_merge(self, row: Row) -> bool:
        return any(shared.row.id == row.id for shared in self._store().records)

    def view(self, snapshot: Snapshot) -> RemoteView:
        rows = [shared.row for shared in self._store().records if shared.row.ends_the_task]
        tasks = [snapshot.records.task_of(row) for row in rows if snapshot.history.has_record(row)]
        unmerged = list(dict.fromkeys(snapshot.ref(task) for task in tasks if task))
        view = RemoteView(self.name, None, None, len(self._copy.outbox()), unmerged)
        at = self._copy.seen().at
        if at is None:
            return view
        seen_at = datetime.fromtimestamp(at, self._now().tzinfo).isoformat(timespec="seconds")
        return replace(view, seen_at=seen_at, age_seconds=max(0, round(snapshot.now - at)))

    def share(self, shared: SharedRecord) -> None:
        self._worktrees.share(shared)
        self.put_in_outbox(shared)

    @property
    def crowd(self) -> int:
        """About how many clones may be after the same next task. 0 if that is no trouble."""
        machines = len({claim.machine for claim in self._store().claims})
        return machines if machines >= _A_CROWD else 0

    def put_in_outbox(self, shared: SharedRecord) -> None:
        self._copy.put_in_outbox(shared)

    # Talking to the remote.

    def tell(self) -> list[Note]:
        """Pass on what this clone has recorded, if that can be done quickly."""
        if not self._copy.outbox():
            return []
        try:
            self._change(lambda: None, _SECONDS_TO_TELL, _SECONDS_TO_TELL)
        except (OSError, PlansyncError) as error:
            message = f"Other clones do not know of this yet. {explain(error)}"
            return [Note("not-told", message, fix="The next claim, result or `sync` tells them.")]
        return []

    def change_claims(self, decide: Decision, timeout: float) -> None:
        self._change(decide, timeout, self._config.claims.timeout)

    def _change(self, decide: Decision, patience: float, seconds_for_git: float) -> None:
        ref = self._ref(min(seconds_for_git, self._config.claims.timeout))
        again = retrying(_LostTheRace, patience, longest_pause=_LONGEST_PAUSE)
        refused_at: list[object] = []
        with self._locked(patience):
            try:
                again(self._try_to_change, ref, decide, refused_at)
            except _LostTheRace:
                raise Busy(f"Other clones kept changing the claims on {self.name}.") from None

    def _try_to_change(self, ref: ShardRefs, decide: Decision, refused_at: list[object]) -> None:
        """`refused_at` gathers the commits that shards were at when a push to them failed."""
        fetched = self._fetch(ref)
        claims = decide()
        outbox = self._copy.outbox()  # Afterwards, so that it has all that the decision saw.
        store = reduce(ClaimStore.with_record, outbox, fetched.store)
        if claims is not None:
            machine = self._copy.machine
            signed = [replace(claim, machine=claim.machine or machine) for claim in claims]
            store = replace(store, claims=signed)
        needed = fetched.changes_for(store).keys()
        store = self._pruned(store, fetched.default_tip)
        if changes := fetched.changes_for(store):
            # Every clone prunes the same entries, so it is no loss if another was first at that.
            spare = dict(islice(changes.items(), _MOST_PRUNED_AT_ONCE))
            changes = spare | {name: changes[name] for name in needed & changes.keys()}
            refused = ref.swap(fetched, fetched.stop_for_old_clones | changes)
            for name in needed & refused.keys():
                refused_at.append((name, name in fetched.shards and fetched.shards[name].commit))
                if refused_at.count(refused_at[-1]) >= _REFUSALS_THAT_ARE_FINAL:
                    raise Refused(refused[name])
                raise _LostTheRace
        self._copy.remember(store, self._now().timestamp(), fetched.default_tip)
        self._copy.take_from_outbox(outbox)

    def _fetch(self, ref: ShardRefs) -> Fetched:
        assert self._repository
        tip = None
        while True:
            fetched = ref.fetch(self._clean)
            has_moved = fetched.default_tip != tip
            tip = fetched.default_tip
            if not has_moved or not self._is_older_than_the_store(fetched):
                break
        self._copy.remember(fetched.store, self._now().timestamp(), tip)
        if tip:
            MergedRecords(self._repository, self._layout).at(tip, afresh=True)
        return fetched

    def _is_older_than_the_store(self, fetched: Fetched) -> bool:
        """That can happen, since a server reads its refs one by one."""
        assert self._repository
        pruned_at = {shard.store.pruned_at for shard in fetched.shards.values()} - {""}
        if not (fetched.default_tip and pruned_at):
            return False
        feed = "\n".join([*pruned_at, f"^{fetched.default_tip}", ""]).encode()
        try:
            return bool(self._repository.run("rev-list", "-1", "--stdin", feed=feed))
        except StorageError:  # This clone lacks one of them.
            return True

    def _pruned(self, store: ClaimStore, tip: str | None) -> ClaimStore:
        assert self._repository
        if not (tip and store.records):
            return store
        rows = [shared.row for shared in store.records]
        return store.without(ids_among(rows, tip, self._repository, self._layout), tip)

    def _ref(self, timeout: float) -> ShardRefs:
        checkout = checkout_of(self._layout.root)
        home = Repository.around(self._home)
        if not (checkout and home):
            raise UsageError("[claims] remote needs a git repository.")
        if not os.access(checkout.common_dir, os.W_OK):
            raise Unavailable(f"{checkout.common_dir} is read-only here, so git cannot fetch.")
        branch = self._config.default_branch or default_branch(checkout, self.name)
        return ShardRefs(home, Network(home, self.name, timeout), branch)

    @contextmanager
    def _locked(self, timeout: float) -> Iterator[None]:
        """Against this clone's other commands. It is not the project's lock, which results need."""
        files.make_folder(os.path.dirname(self._copy.lock_file))
        with lock.exclusive(self._copy.lock_file, timeout):
            yield
