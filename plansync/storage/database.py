"""A SQLite database that is only a cache: safe to delete or damage, and never required.

Where its file cannot be used (a read-only project, a full disk, a process that keeps it locked),
the work goes on in memory.

SQLite does not notice altered bytes, so the file is *sealed*: after each commit its modification
time is set to one fixed moment. Any other write moves that time, and the file is then thrown away.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from plansync.storage import files
from plansync.storage.code_version import code_version
from plansync.storage.layout import CACHE, Layout
from plansync.text import utf8

Parameters = Sequence[object] | Mapping[str, object]

_SEALED_AT = 1_000_000_000
_BUSY_SECONDS = 5
_JOURNAL_BYTES_KEPT = 1024 * 1024


class Unsound(sqlite3.DatabaseError):
    """The file was altered from outside, or written by other code."""


class Database:
    """Any method may raise `sqlite3.Error`. Call `move_to_memory` then, and try again."""

    def __init__(self, layout: Layout, name: str, schema: str, *, writable: bool) -> None:
        self._layout = layout
        self._path = layout.absolute(f"{CACHE}/{name}")
        self._schema = schema
        self._writable = writable
        self._open_connection: sqlite3.Connection | None = None
        self._is_in_memory = False
        # What is cached of one log folder says nothing about another. SQLite keeps 31 bits.
        self._version = zlib.crc32(utf8(layout.logs), code_version()) >> 1

    def open(self, *, create: bool) -> None:
        """Connect to the file that is there now, which may have been replaced since the last call.

        Without `create`, a missing file stays missing, and the database is in memory.
        """
        if self._is_in_memory:
            return
        self.close()
        if os.path.exists(self._path):
            with suppress(Unsound):
                self._open_file()
                return
            self._discard_file()
        if create and self._writable:
            self._create_file()
        else:
            self._start_in_memory()

    def close(self) -> None:
        if self._open_connection:
            self._open_connection.close()
            self._open_connection = None

    def query(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        return self._connection.execute(sql, parameters)

    def execute_many(self, sql: str, parameter_sets: Iterable[Parameters]) -> None:
        self._connection.executemany(sql, parameter_sets)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Several queries that see one state of the database."""
        with self._connection:
            self.query("BEGIN")
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._connection:
            self.query("BEGIN IMMEDIATE")
            if self._is_in_memory:
                yield
                return
            if not (self._is_new() or self._is_sealed()):
                raise Unsound
            yield
            # This keeps the lock past the commit, so that nobody finds the file unsealed.
            self.query("PRAGMA locking_mode = EXCLUSIVE")
        self._seal_and_unlock()

    def move_to_memory(self, cause: sqlite3.Error) -> None:
        """Stop using the file. A sound one is copied; a damaged one is deleted."""
        is_only_unavailable = isinstance(cause, sqlite3.OperationalError)
        copy = None
        if is_only_unavailable:
            copy = self._copy_of_file()
        else:
            self._discard_file()
        self.close()
        if copy:
            self._open_connection = copy
            self._is_in_memory = True
        else:
            self._start_in_memory()

    @property
    def _connection(self) -> sqlite3.Connection:
        if self._open_connection is None:
            raise sqlite3.OperationalError("The database is not open.")
        return self._open_connection

    def _open_file(self) -> None:
        try:
            self._connect_to_file()
            with self.reading():
                is_sound = self._is_sound()
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            raise Unsound from error
        if is_sound:
            return
        if not self._is_new():
            raise Unsound
        self._create_tables()  # Another process may be about to, but it may also have been killed.

    def _create_file(self) -> None:
        try:
            self._layout.prepare()
            files.make_folder(os.path.dirname(self._path))
        except OSError:
            self._start_in_memory()
            return
        self._connect_to_file()
        self._create_tables()

    def _start_in_memory(self) -> None:
        self._open_connection = _connect(":memory:")
        self._is_in_memory = True
        self._create_tables()

    def _connect_to_file(self) -> None:
        self._open_connection = _connect(self._path)
        self.query("PRAGMA synchronous = NORMAL")
        # Creating and deleting the journal at each commit would cost more than the commit.
        self.query("PRAGMA journal_mode = PERSIST")
        self.query(f"PRAGMA journal_size_limit = {_JOURNAL_BYTES_KEPT}")
        if not self._writable:
            self.query("PRAGMA query_only = ON")

    def _create_tables(self) -> None:
        with self.writing():
            stored_version = self._stored_version()
            if stored_version == self._version:
                return
            if stored_version:
                raise Unsound
            for statement in self._schema.split(";"):
                self.query(statement)
            self.query(f"PRAGMA user_version = {self._version}")

    def _copy_of_file(self) -> sqlite3.Connection | None:
        with suppress(sqlite3.Error):
            self.query("PRAGMA busy_timeout = 0")
            with self.reading():
                if self._is_sound():
                    copy = _connect(":memory:")
                    self._connection.backup(copy)
                    return copy
        return None

    def _discard_file(self) -> None:
        self.close()
        if self._writable:
            files.discard(f"{self._path}-journal")
            files.discard(self._path)

    def _stored_version(self) -> int:
        return int(self.query("PRAGMA user_version").fetchone()["user_version"])

    def _is_sound(self) -> bool:
        """Call this inside a transaction, so that no commit is under way."""
        return self._stored_version() == self._version and self._is_sealed()

    def _is_new(self) -> bool:
        with suppress(OSError):
            return os.path.getsize(self._path) == 0
        return False

    def _is_sealed(self) -> bool:
        with suppress(OSError):
            return os.path.getmtime(self._path) == _SEALED_AT
        return False

    def _seal_and_unlock(self) -> None:
        with suppress(OSError):
            os.utime(self._path, (_SEALED_AT, _SEALED_AT))
        self.query("PRAGMA locking_mode = NORMAL")
        self._stored_version()  # SQLite gives the lock back after the next read.


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path,
        timeout=_BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,  # A stream of receipts may be read from one thread after another.
    )
    connection.row_factory = sqlite3.Row
    return connection
