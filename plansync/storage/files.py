"""Every durable write goes through here: whole or not at all, and on disk before it returns."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_ABSENT = (FileNotFoundError, NotADirectoryError)


class Changed(Exception):
    """Someone else changed a file between our read and our write."""


def read(path: str, limit: int | None = None) -> bytes | None:
    """A file's bytes, or None if there is no such file. With `limit`, at most one byte more than that."""
    try:
        with open(path, "rb") as file:
            oversized = limit is not None and os.fstat(file.fileno()).st_size > limit
            return file.read(limit + 1) if limit is not None and oversized else file.read()
    except _ABSENT:
        return None


def names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except _ABSENT:
        return []


def stamp(path: str) -> str:
    """Text that changes when a file does, unless within one tick of the file system's clock."""
    try:
        info = os.stat(path)
    except (*_ABSENT, PermissionError):
        return ""
    return f"{info.st_ctime_ns} {info.st_mtime_ns} {info.st_size} {info.st_ino}"


def is_inside(root: str, path: str) -> bool:
    return os.path.realpath(path).startswith(os.path.join(root, ""))


def sync_folder(folder: str) -> None:
    if os.name == "nt":
        return  # Windows cannot open a folder; NTFS journals renames itself.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (
            errno.EINVAL,
            errno.ENOTSUP,
        ):  # Some network mounts have no such call.
            raise
    finally:
        os.close(descriptor)


def make_folder(folder: str) -> None:
    if os.path.isdir(folder):
        return
    make_folder(os.path.dirname(folder))
    try:
        os.mkdir(folder)
    except FileExistsError:
        if not os.path.isdir(folder):
            raise NotADirectoryError(
                errno.ENOTDIR, "A file is in the way of this folder", folder
            ) from None
    sync_folder(os.path.dirname(folder))


def stage(staged: str, data: bytes | Iterable[bytes], target: str, *, durable: bool = True) -> None:
    """Write `data` to a new file that can take `target`'s place, with its mode and owner."""
    try:
        like = os.stat(target)
    except _ABSENT:
        like = None
    if like and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, "The file is read-only", target)
    descriptor = os.open(staged, _CREATE, stat.S_IMODE(like.st_mode) if like else 0o666)
    try:
        try:
            for chunk in [data] if isinstance(data, bytes) else data:
                view = memoryview(chunk)
                while view:
                    view = view[os.write(descriptor, view) :]
            if like:
                _copy_ownership(like, staged)
            if durable:
                os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        discard(staged)
        raise OSError(error.errno, error.strerror, target) from error


def _copy_ownership(like: os.stat_result, staged: str) -> None:
    # Only root may give a file away, and some file systems have no modes at all.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(staged, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
    with suppress(OSError):
        os.chmod(staged, stat.S_IMODE(like.st_mode))


def install(
    staged: str, target: str, expected: bytes | None | Any = ..., *, durable: bool = True
) -> None:
    """Move a staged file over `target`, or through its symlink. `expected` is what must still be there."""
    target = os.path.realpath(target)
    if expected is not ... and read(target) != expected:
        raise Changed(target)
    try:
        _replace(staged, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        beside = os.path.join(os.path.dirname(target), f".plansync-{unique()}.tmp")
        stage(beside, read(staged) or b"", target)
        try:
            install(beside, target, expected)
        finally:
            discard(beside)
        discard(staged)
    if durable:
        sync_folder(os.path.dirname(target))


def _replace(source: str, target: str) -> None:
    if os.name != "nt":
        return os.replace(source, target)
    # Windows refuses while any reader or virus scanner has the file open.
    return retrying(PermissionError, 5)(os.replace, source, target)


def write(
    path: str,
    data: bytes,
    scratch: str,
    expected: bytes | None | Any = ...,
    *,
    durable: bool = True,
) -> None:
    """Replace or create a file. It is staged in `scratch`, where git and editors never see it."""
    make_folder(os.path.dirname(path))
    make_folder(scratch)
    staged = os.path.join(scratch, unique() + ".tmp")
    stage(staged, data, path, durable=durable)
    try:
        install(staged, path, expected, durable=durable)
    except (OSError, Changed):
        discard(staged)
        raise


def write_new(stem: str, suffix: str, chunks: Iterable[bytes]) -> str:
    """Write a file under a name that nothing else has, numbered if need be. Returns its path."""
    make_folder(folder := os.path.dirname(stem))
    staged, number = os.path.join(folder, f".plansync-{unique()}.tmp"), 1
    try:
        stage(staged, chunks, staged)
        while True:
            try:
                create(path := stem + (f"-{number}" if number > 1 else "") + suffix, b"")
            except FileExistsError:
                number += 1
            else:
                install(staged, path)
                return path
    finally:
        discard(staged)


def write_output(path: str, data: bytes) -> None:
    """Replace a file that the user named, which may lie outside any project."""
    write(os.path.abspath(path), data, os.path.dirname(os.path.realpath(path)))


def append(path: str, data: bytes) -> None:
    """Add to a log that may lose its tail in a power cut. One small write is never interleaved."""
    descriptor = os.open(path, _CREATE & ~os.O_EXCL | os.O_APPEND, 0o666)
    try:
        os.write(descriptor, data)
    finally:
        os.close(descriptor)


def create(path: str, data: bytes) -> None:
    """Create a file that must not exist yet, for lock files of the exclusive-create kind."""
    stage(path, data, path + ".absent", durable=False)


def rename(source: str, target: str) -> None:
    _replace(source, target)
    sync_folder(os.path.dirname(target))


def make_executable(path: str) -> None:
    os.chmod(path, 0o755)


def remove(folder: str, file_names: Iterable[str]) -> None:
    for name in file_names:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, name))
    sync_folder(folder)


def remove_if_empty(folder: str) -> None:
    with suppress(OSError):
        os.rmdir(folder)


def discard(path: str) -> None:
    """Remove a file whose survival would do no harm."""
    with suppress(OSError):
        os.unlink(path)


def sweep(scratch: str) -> None:
    """Remove staged files that a killed process left. Young ones may belong to a live process."""
    for name in names(scratch):
        with suppress(OSError):
            if os.stat(path := os.path.join(scratch, name)).st_mtime < time.time() - 3600:
                os.unlink(path)


def unique() -> str:
    return os.urandom(8).hex()


def retrying(kind: type[BaseException], seconds: float) -> Callable[..., None]:
    """Calls a function until it stops raising `kind`, backing off with jitter up to a deadline."""
    from tenacity import (
        Retrying,
        retry_if_exception_type,
        stop_after_delay,
        wait_random_exponential,
    )

    return Retrying(
        retry=retry_if_exception_type(kind),
        wait=wait_random_exponential(multiplier=0.01, min=0.005, max=0.25),
        stop=stop_after_delay(seconds),
        reraise=True,
    )
