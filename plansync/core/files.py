"""Every durable write goes through here: whole or not at all, and on disk before it returns.

A file is never written in place. Its new content is staged in another file, which is then renamed
over the target.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from enum import Enum, auto
from itertools import count

_BINARY = getattr(os, "O_BINARY", 0)
_CREATE_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | _BINARY
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND | _BINARY
_DEFAULT_MODE = 0o666
_EXECUTABLE_MODE = 0o755
_ABSENT = (FileNotFoundError, NotADirectoryError)

_WINDOWS_RENAME_SECONDS = 5
_LEFTOVER_AGE_SECONDS = 3600


class Expect(Enum):
    ANYTHING = auto()


# What a file must still hold for a write to go ahead. None means that it must not exist.
Expected = bytes | None | Expect


class Changed(Exception):
    """Someone else changed a file between our read and our write."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path


def read(path: str, limit: int | None = None) -> bytes | None:
    """A file's bytes, or None if there is no such file.

    Of a file that is larger than `limit`, this reads just enough to show that it is.
    """
    try:
        with open(path, "rb", buffering=0, opener=_open_without_waiting) as file:
            info = os.fstat(file.fileno())
            if not stat.S_ISREG(info.st_mode):
                raise OSError(errno.EINVAL, "This is not an ordinary file", path)
            if limit is not None and info.st_size > limit:
                return file.read(limit + 1)
            return file.read()
    except _ABSENT:
        return None


def _open_without_waiting(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except _ABSENT:
        return []


def is_inside(root: str, path: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(root, ""))


def unique() -> str:
    return os.urandom(8).hex()


def write(
    path: str,
    data: bytes,
    scratch: str,
    expected: Expected = Expect.ANYTHING,
    *,
    durable: bool = True,
) -> None:
    """Replace or create a file. It is staged in `scratch`, where git and editors never see it."""
    make_folder(os.path.dirname(path))
    make_folder(scratch)
    staged = os.path.join(scratch, f"{unique()}.tmp")
    stage(staged, data, path, durable=durable)
    try:
        install(staged, path, expected, durable=durable)
    except (OSError, Changed):
        discard(staged)
        raise


def write_output(path: str, data: bytes) -> None:
    """Replace a file that the user named, which may lie outside any project."""
    write(os.path.abspath(path), data, os.path.dirname(os.path.realpath(path)))


def write_new(stem: str, suffix: str, chunks: Iterable[bytes]) -> str:
    """Write a file under a name that nothing else has, numbered if need be. Returns its path."""
    make_folder(os.path.dirname(stem))
    staged = _hidden_beside(stem)
    try:
        stage(staged, chunks, staged)
        path = _reserve_name(stem, suffix)
        install(staged, path)
        return path
    finally:
        discard(staged)


def _reserve_name(stem: str, suffix: str) -> str:
    path = stem + suffix
    numbers = count(2)
    while True:
        try:
            create(path, b"")
        except FileExistsError:
            path = f"{stem}-{next(numbers)}{suffix}"
        else:
            return path


def _hidden_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), f".plansync-{unique()}.tmp")


def stage(staged: str, data: bytes | Iterable[bytes], target: str, *, durable: bool = True) -> None:
    """Write `data` to a new file that can take `target`'s place, with its mode and owner."""
    original = _stat_if_present(target)
    mode = _DEFAULT_MODE
    if original:
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only", target)
        mode = stat.S_IMODE(original.st_mode)
    descriptor = os.open(staged, _CREATE_NEW, mode)
    try:
        try:
            _write_all(descriptor, data)
            if original:
                _copy_ownership(original, staged)
            if durable:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        discard(staged)
        # The user knows the target's name, not the staged file's.
        raise OSError(error.errno, error.strerror, target) from error


def _stat_if_present(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except _ABSENT:
        return None


def _write_all(descriptor: int, data: bytes | Iterable[bytes]) -> None:
    if isinstance(data, bytes):
        data = [data]
    for chunk in data:
        unwritten = memoryview(chunk)
        while unwritten:
            written = os.write(descriptor, unwritten)
            unwritten = unwritten[written:]


def _copy_ownership(original: os.stat_result, staged: str) -> None:
    if hasattr(os, "chown"):
        owner = -1  # Unchanged: only root may give a file away.
        if os.geteuid() == 0:
            owner = original.st_uid
        with suppress(OSError):
            os.chown(staged, owner, original.st_gid)
    with suppress(OSError):  # Some file systems have no modes at all.
        os.chmod(staged, stat.S_IMODE(original.st_mode))


def install(
    staged: str,
    target: str,
    expected: Expected = Expect.ANYTHING,
    *,
    durable: bool = True,
) -> None:
    """Move a staged file over `target`, or over the file that `target` links to."""
    target = os.path.realpath(target)
    require_unchanged(target, expected)
    try:
        _replace(staged, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _install_across_disks(staged, target, expected)
    if durable:
        sync_folder(os.path.dirname(target))


def require_unchanged(path: str, expected: Expected) -> None:
    if expected is not Expect.ANYTHING and read(path) != expected:
        raise Changed(path)


def _install_across_disks(staged: str, target: str, expected: Expected) -> None:
    copy = _hidden_beside(target)
    stage(copy, read(staged) or b"", target)
    try:
        install(copy, target, expected)
    finally:
        discard(copy)
    discard(staged)


def _replace(source: str, target: str) -> None:
    if os.name == "nt":
        # Windows refuses while any reader or virus scanner has the file open.
        retrying(PermissionError, _WINDOWS_RENAME_SECONDS)(os.replace, source, target)
    else:
        os.replace(source, target)


def create(path: str, data: bytes) -> None:
    """Create a file that must not exist yet. It is not flushed to disk."""
    stage(path, data, f"{path}.absent", durable=False)


def append(path: str, data: bytes, *, max_bytes: int, scratch: str) -> None:
    """Add to a log that may lose its tail in a power cut. Past `max_bytes`, its older half goes."""
    descriptor = os.open(path, _APPEND, _DEFAULT_MODE)
    try:
        os.write(descriptor, data)  # One small write is never interleaved with another.
    finally:
        os.close(descriptor)
    if os.path.getsize(path) > max_bytes:
        log = read(path) or b""
        write(path, log[-max_bytes // 2 :], scratch)


def rename(source: str, target: str) -> None:
    _replace(source, target)
    sync_folder(os.path.dirname(target))


def make_executable(path: str) -> None:
    os.chmod(path, _EXECUTABLE_MODE)


def make_folder(folder: str) -> None:
    if os.path.isdir(folder):
        return
    parent = os.path.dirname(folder)
    make_folder(parent)
    try:
        os.mkdir(folder)
    except FileExistsError:
        if not os.path.isdir(folder):
            message = "A file is in the way of this folder"
            raise NotADirectoryError(errno.ENOTDIR, message, folder) from None
    sync_folder(parent)


def sync_folder(folder: str) -> None:
    if os.name == "nt":
        return  # Windows cannot open a folder; NTFS journals renames itself.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network mounts have no such call.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def remove(folder: str, file_names: Iterable[str]) -> None:
    for name in file_names:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, name))
    sync_folder(folder)


def remove_file(path: str) -> None:
    remove(os.path.dirname(path), [os.path.basename(path)])


def remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


def discard(path: str) -> None:
    """Remove a file whose survival would do no harm."""
    with suppress(OSError):
        os.unlink(path)


def sweep(scratch: str) -> None:
    """Remove staged files that a killed process left. Young ones may belong to a live process."""
    discard_older(scratch, than=time.time() - _LEFTOVER_AGE_SECONDS)


def discard_older(folder: str, than: float) -> None:
    for name in names(folder):
        path = os.path.join(folder, name)
        with suppress(OSError):
            if os.path.getmtime(path) < than:
                os.unlink(path)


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
