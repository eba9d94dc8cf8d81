"""Repairing what a merge leaves behind when it runs without the driver."""

from collections.abc import Callable
from functools import partial

from plansync.git.repository import Repository
from plansync.history import records
from plansync.history.days import Days
from plansync.history.rows import REOPEN
from plansync.history.standing import Standing
from plansync.merge import conflicts, logs, plans, state
from plansync.merge.ticks import box_text
from plansync.plans.model import Plan
from plansync.plans.names import parse_name
from plansync.plans.titles import title_key
from plansync.schedule.board import Board
from plansync.storage.layout import Layout
from plansync.text import decode


def _stages(repository: Repository | None, path: str) -> list[bytes | None]:
    """Base, ours and theirs, while git still holds the file as unmerged."""
    return (
        repository.blobs([f":{n}:{repository.prefix}{path}" for n in (1, 2, 3)])
        if repository
        else [None] * 3
    )


def mend_logs(layout: Layout) -> list[str]:
    """Join both sides of conflicted record files and archives. Summaries and runs are rebuilt from those."""
    days, repository, mended = Days(layout), Repository.around(layout.root), {}
    for folder in map(layout.day, days.all()):
        for path in (f"{folder}/{name}" for name in days.names(folder) if name.endswith(".yaml")):
            if records.has_conflict_markers(data := layout.read(path) or b""):
                sides = conflicts.sides(data.decode("utf-8", "surrogateescape"))
                mended[path] = records.union(
                    *(side.encode("utf-8", "surrogateescape") for side in sides)
                )
    for path in set(
        repository.files("--unmerged", under=[f"{layout.logs}/archive"]) if repository else ()
    ):
        _, ours, theirs = _stages(repository, path)
        both = logs.union(path, ours or b"", theirs or b"")
        if (
            both
            and (joined := logs.union(path, both, layout.read(path) or b""))
            and joined != layout.read(path)
        ):
            mended[path] = joined
    for path, data in mended.items():
        layout.write(path, data)
    return sorted(mended)


def mend_texts(layout: Layout, board: Board) -> tuple[list[str], list[str]]:
    """The plans and state file that changed, and those that still have conflicts."""
    repository = Repository.around(layout.root)
    menders: dict[str, Callable[[str], str]] = {layout.state_file: state.resolve_block}
    menders |= {
        path: partial(_mend_plan, repository, board, plan)
        for path, plan in board.catalog.plans.items()
    }
    changed, unresolved = [], []
    for path, mend in menders.items():
        data = layout.read(path) or b""
        if b"<<<<<<<" not in data:
            continue
        text, encoding = decode(data, path)
        if (mended := mend(text)) != text:
            layout.write(path, encoding.encode(mended), data)
            changed.append(path)
        unresolved += [path] if conflicts.hunks(mended) else []
    return changed, unresolved


def _mend_plan(repository: Repository | None, board: Board, plan: Plan, text: str) -> str:
    def was_reopened(line: str) -> bool:
        key = title_key(parse_name(box_text(line) or "").title)
        latest = Standing.of(
            row for trail in board.ledger.trails(plan.path, key) for row in trail.rows
        ).latest
        return bool(latest and latest.status == REOPEN)

    base = _stages(repository, plan.path)[0]
    return plans.resolve_ticks(text, base and decode(base, plan.path)[0] or None, was_reopened)
