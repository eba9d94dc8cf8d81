"""The project lock, GSD's lock on its STATE.md, and holding back signals while writing."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from importlib.machinery import PathFinder
from types import ModuleType
from typing import Any

from plansync.errors import Busy, StorageError
from plansync.storage import files

_GSD_LOCK_LIFE = 60
_GSD_WRITE_TIME = 2


def _portalocker() -> Any:
    """portalocker's locking module.

    Its package `__init__` loads importlib.metadata and a Redis client, which takes longer than
    all the rest of an `apply`. Loading the submodule under a private package name skips that
    and leaves `import portalocker` untouched for everyone else.
    """
    spec = None if "portalocker" in sys.modules else PathFinder.find_spec("portalocker")
    if spec and spec.submodule_search_locations:
        package = ModuleType("plansync_portalocker")
        package.__path__ = list(spec.submodule_search_locations)
        sys.modules.setdefault(package.__name__, package)
        with suppress(ImportError, AttributeError):
            return import_module("plansync_portalocker.portalocker")
    return import_module("portalocker.portalocker")


def _wait(
    attempt: Callable[[], None], refusal: type[Exception], timeout: float, name: str
) -> float:
    """Repeat `attempt` until it is not refused. Returns the seconds spent waiting."""
    started = time.monotonic()
    with suppress(refusal):
        attempt()  # Most locks are free, and then tenacity need not be imported.
        return 0
    try:
        files.retrying(refusal, timeout)(attempt)
    except refusal:
        raise Busy(f"Another process held {name} for more than {timeout:g} s.") from None
    return time.monotonic() - started


@contextmanager
def exclusive(path: str, timeout: float) -> Iterator[float]:
    """Hold the lock on `path`, against threads too. Deleting the file would give two holders."""
    locker = _portalocker()
    flags = locker.LockFlags.EXCLUSIVE | locker.LockFlags.NON_BLOCKING
    with open(path, "ab") as file:
        try:
            waited = _wait(
                lambda: locker.lock(file, flags), locker.exceptions.AlreadyLocked, timeout, path
            )
        except locker.exceptions.LockException as error:
            raise StorageError(
                f"{path} cannot be locked: {error}. Use a disk that supports locks."
            ) from error
        try:
            yield waited
        finally:
            locker.unlock(file)


@contextmanager
def gsd_lock(state_file: str, timeout: float) -> Iterator[float]:
    """GSD's convention: `STATE.md.lock` is created exclusively and holds its owner's process id."""
    path = state_file + ".lock"

    def take() -> None:
        if _is_abandoned(path):
            files.discard(path)
        files.create(path, str(os.getpid()).encode())

    waited = _wait(take, FileExistsError, timeout, path)
    try:
        yield waited
    finally:
        files.discard(path)


def _is_abandoned(path: str) -> bool:
    try:
        age, owner = time.time() - os.stat(path).st_mtime, (files.read(path, 64) or b"").strip()
    except FileNotFoundError:
        return False
    if not owner:
        return age > _GSD_WRITE_TIME
    if owner.isdigit() and os.name != "nt":  # On Windows, os.kill would end the process.
        try:
            os.kill(int(owner), 0)
        except (ProcessLookupError, OverflowError):
            return True
        except PermissionError:
            pass
    return age > _GSD_LOCK_LIFE


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Deliver Ctrl-C and SIGTERM after the block, so that a write in progress is finished."""
    caught: list[int] = []
    before = {}
    with suppress(ValueError):  # Only the main thread gets signals, or may set their handlers.
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) is not None:
                before[number] = signal.signal(number, lambda received, _: caught.append(received))
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])
