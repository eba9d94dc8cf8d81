"""Bringing the daily summaries and STATE.md up to date. A failure here is only a warning."""

from collections.abc import Iterator
from contextlib import contextmanager

from plansync import frameworks
from plansync.engine import contention
from plansync.engine.contention import Contention
from plansync.engine.edits import Rewrite
from plansync.engine.transaction import Derived, Transaction, again_if_edited
from plansync.engine.workspace import Workspace
from plansync.errors import InvalidInput, Note, PlansyncError, explain
from plansync.history.state_file import with_block
from plansync.schedule.state_text import block_text
from plansync.storage.lock import framework_lock
from plansync.text import decode

# Every other writer waits behind us meanwhile, and STATE.md can catch up later.
_MAX_SECONDS_FOR_A_FRAMEWORK = 10


def derive(transaction: Transaction) -> None:
    """Sets `transaction.derived`."""
    workspace = transaction.workspace
    layout = workspace.layout
    derived = Derived([], [])
    transaction.derived = derived
    transaction.needs_deriving = False

    with _only_warning(derived, layout.state_file):
        plans = transaction.plans  # This also reads the history, if nothing has yet.
        for day in workspace.history.unsummarised_days:
            with _only_warning(derived, layout.summary(day)):
                workspace.history.write_summary(day)
                derived.changed.append(layout.summary(day))

        if not layout.is_inside(layout.state_file):
            raise InvalidInput("it links outside the project, where plansync does not write.")
        text = block_text(workspace.snapshot_of_the_files(plans))
        with _lock_of_its_framework(workspace, layout.state_file):
            _write_block(transaction, text)


@contextmanager
def _only_warning(derived: Derived, path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, PlansyncError) as error:
        message = f"{path} was not updated: {explain(error)} The next write catches up."
        derived.warnings.append(Note("derived-not-written", message))


@contextmanager
def _lock_of_its_framework(workspace: Workspace, path: str) -> Iterator[None]:
    lock = frameworks.lock_for(path)
    if lock is None:
        yield
        return
    timeout = min(workspace.config.lock_timeout, _MAX_SECONDS_FOR_A_FRAMEWORK)
    with framework_lock(workspace.layout.root, lock, timeout) as waited:
        if waited:
            contention.log(workspace, Contention.LOCK_WAIT, lock.path, waited)
        yield


@again_if_edited
def _write_block(transaction: Transaction, block: str) -> None:
    layout = transaction.workspace.layout
    path = layout.state_file
    before = layout.read(path)
    text, encoding = decode(before or b"", path)
    text, has_moved_text = with_block(text, block)
    written = transaction.commit(edits=[Rewrite(path, before, encoding.encode(text))])
    transaction.derived.changed.extend(written.changed)
    if has_moved_text:
        message = f"Text that was inside plansync's block in {path} was moved out of it."
        fix = "Write outside the block, which plansync rewrites."
        transaction.derived.warnings.append(Note("text-moved", message, fix=fix))
