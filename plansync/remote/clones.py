"""The `Peers` of a project with `[claims] remote`."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import reduce

from plansync.config import Config
from plansync.errors import Busy, Note, PlansyncError, UsageError, explain
from plansync.git.branches import default_branch
from plansync.git.locate import checkout_of
from plansync.git.network import Network, Refused, Unavailable
from plansync.git.repository import Repository
from plansync.history.history import History
from plansync.history.in_git import ids_among
from plansync.history.rows import Row
from plansync.remote.board import Board
from plansync.remote.board_ref import BoardRef, Fetched
from plansync.remote.memory import Memory
from plansync.remote.merged import MergedRecords
from plansync.schedule.peers import Claim, Decision, SharedRecord
from plansync.schedule.snapshot import Snapshot
from plansync.schedule.views import RemoteView
from plansync.schedule.worktrees import Worktrees
from plansync.scrub import Scrubber
from plansync.storage import files, lock
from plansync.storage.layout import Layout
from plansync.storage.retry import retrying

Now = Callable[[], datetime]

# A result is on disk before the remote is told, and its sender is waiting.
_SECONDS_TO_TELL = 5
_LONGEST_PAUSE = 5
# A push also fails while another holds the ref's lock, though the ref has not moved yet.
_REFUSALS_THAT_ARE_FINAL = 3


class _LostTheRace(Exception):
    pass


class Clones:
    def __init__(
        self, worktrees: Worktrees, layout: Layout, home: str, config: Config, now: Now
    ) -> None:
        """`home` is the project in the user's own checkout, where a relative URL starts."""
        assert config.claims.remote
        self.name = config.claims.remote
        self._worktrees = worktrees
        self._layout = layout
        self._home = home
        self._config = config
        self._now = now
        self._memory = Memory(f"{worktrees.folder}/remote", Scrubber(config.scrub_patterns).text)
        self._repository = Repository.around(layout.root)

    # From what was last seen.

    def _board(self) -> Board:
        return reduce(Board.with_record, self._memory.untold(), self._memory.seen().board)

    def claims(self) -> list[Claim]:
        claims = self._board().claims
        return [self._as_seen_here(claim) for claim in claims]

    def _as_seen_here(self, claim: Claim) -> Claim:
        return claim._replace(machine="") if claim.machine == self._memory.machine else claim

    def shared_records(self, history: History) -> list[SharedRecord]:
        from_afar = list(self._on_the_default_branch())
        for shared in self._board().records:
            is_own = shared.place == self._memory.machine
            place = "this clone's other work" if is_own else f"the clone {shared.place}"
            from_afar.append(shared._replace(place=place))
        lacking = [shared for shared in from_afar if not history.has_record(shared.row)]
        merged_first = sorted(lacking, key=lambda shared: not shared.is_merged)
        by_id: dict[str, SharedRecord] = {}
        for shared in [*merged_first, *self._worktrees.shared_records(history)]:
            by_id.setdefault(shared.row.id, shared)
        return list(by_id.values())

    def _on_the_default_branch(self) -> Iterator[SharedRecord]:
        tip = self._memory.seen().default_tip
        if tip and self._repository:
            for shared in MergedRecords(self._repository, self._layout).at(tip):
                yield shared._replace(place=f"the default branch of {self.name}")

    def awaits_a_merge(self, row: Row) -> bool:
        return any(shared.row.id == row.id for shared in self._board().records)

    def view(self, snapshot: Snapshot) -> RemoteView:
        rows = [shared.row for shared in self._board().records if shared.row.ends_the_task]
        tasks = [snapshot.task_of(row) for row in rows if snapshot.history.has_record(row)]
        unmerged = list(dict.fromkeys(snapshot.ref(task) for task in tasks if task))
        view = RemoteView(self.name, None, None, len(self._memory.untold()), unmerged)
        at = self._memory.seen().at
        if at is None:
            return view
        seen_at = datetime.fromtimestamp(at, self._now().tzinfo).isoformat(timespec="seconds")
        return view._replace(seen_at=seen_at, age_seconds=max(0, round(snapshot.now - at)))

    def share(self, shared: SharedRecord) -> None:
        self._worktrees.share(shared)
        self.keep_to_tell(shared)

    def keep_to_tell(self, shared: SharedRecord) -> None:
        self._memory.keep_to_tell(shared)

    # Talking to the remote.

    def tell(self) -> list[Note]:
        """Pass on what this clone has recorded, if that can be done quickly."""
        if not self._memory.untold():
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
        refused_at: list[str | None] = []
        with self._locked(patience):
            try:
                again(self._try_to_change, ref, decide, refused_at)
            except _LostTheRace:
                raise Busy(f"Other clones kept changing the claims on {self.name}.") from None

    def _try_to_change(self, ref: BoardRef, decide: Decision, refused_at: list[str | None]) -> None:
        """`refused_at` gathers the commits that the board was at when a push failed."""
        fetched = self._fetch(ref)
        claims = decide()
        untold = self._memory.untold()  # Afterwards, so that it has all that the decision saw.
        as_fetched = self._memory.seen().board
        board = reduce(Board.with_record, untold, as_fetched)
        if claims is not None:
            machine = self._memory.machine
            signed = [claim._replace(machine=claim.machine or machine) for claim in claims]
            board = board._replace(claims=signed)
        board = self._pruned(board, fetched.default_tip)
        if board != as_fetched:
            data = board.encode()
            try:
                ref.swap(fetched.commit, ref.commit_of(data))
            except Refused:
                refused_at.append(fetched.commit)
                if refused_at.count(fetched.commit) >= _REFUSALS_THAT_ARE_FINAL:
                    raise
                raise _LostTheRace from None
            self._memory.remember(data, self._now().timestamp(), fetched.default_tip)
        self._memory.mark_as_told(untold)

    def _fetch(self, ref: BoardRef) -> Fetched:
        assert self._repository
        tip = None
        while True:
            fetched = ref.fetch()
            has_moved = fetched.default_tip != tip
            tip = fetched.default_tip
            self._memory.remember(fetched.data, self._now().timestamp(), tip)
            if not has_moved or not self._is_older_than_the_board(tip):
                break
        if tip:
            MergedRecords(self._repository, self._layout).at(tip, afresh=True)
        return fetched

    def _is_older_than_the_board(self, tip: str | None) -> bool:
        """That can happen, since a server reads its refs one by one."""
        assert self._repository
        pruned_at = self._memory.seen().board.pruned_at
        if not (tip and pruned_at):
            return False
        return not self._repository.is_ancestor(pruned_at, tip)

    def _pruned(self, board: Board, tip: str | None) -> Board:
        assert self._repository
        if not (tip and board.records):
            return board
        rows = [shared.row for shared in board.records]
        return board.without(ids_among(rows, tip, self._repository, self._layout), tip)

    def _ref(self, timeout: float) -> BoardRef:
        checkout = checkout_of(self._layout.root)
        home = Repository.around(self._home)
        if not (checkout and home):
            raise UsageError("[claims] remote needs a git repository.")
        if not os.access(checkout.common_dir, os.W_OK):
            raise Unavailable(f"{checkout.common_dir} is read-only here, so git cannot fetch.")
        branch = self._config.default_branch or default_branch(checkout, self.name)
        return BoardRef(home, Network(home, self.name, timeout), branch)

    @contextmanager
    def _locked(self, timeout: float) -> Iterator[None]:
        """Against this clone's other commands. It is not the project's lock, which results need."""
        files.make_folder(os.path.dirname(self._memory.lock_file))
        with lock.exclusive(self._memory.lock_file, timeout):
            yield
