"""Connections to one SQLite file in WAL mode, brought up to the current schema."""

import contextlib
import fcntl
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from shokado.functions.stores.blobs import make_folder, storage_full
from shokado.functions.stores.sqlite.migrations import MIGRATIONS, Migration
from shokado.specs.refusals import Refusal

BUSY_TIMEOUT_S = 20
Values = Sequence[Any] | Mapping[str, Any]


class Database:
    """Safe to share between threads."""

    def __init__(self, path: Path, migrations: Sequence[Migration] = MIGRATIONS) -> None:
        self.path = path
        self._idle: dict[bool, list[sqlite3.Connection]] = {True: [], False: []}
        make_folder(path.parent)
        # SQLite does not wait its turn when two processes switch a new file to WAL together.
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.read("PRAGMA journal_mode = WAL")
            self._migrate(migrations)

    def read(self, query: str, values: Values = ()) -> list[sqlite3.Row]:
        with self._connection() as connection:
            return connection.execute(query, values).fetchall()

    def write(self, statement: str, values: Values = (), durable: bool = True) -> int:
        """Commit one statement, and return how many rows it changed.

        Unlike a transaction, it never holds the write lock while waiting for the interpreter.
        A write that is not `durable` survives a crash, but perhaps not a power cut.
        """
        with self._connection(durable) as connection:
            return connection.execute(statement, values).rowcount

    @contextlib.contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    @contextlib.contextmanager
    def _connection(self, durable: bool = True) -> Iterator[sqlite3.Connection]:
        try:
            try:
                connection = self._idle[durable].pop()
            except IndexError:
                connection = self._connect(durable)
            yield connection
            self._idle[durable].append(connection)
        except sqlite3.OperationalError as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise storage_full() from None
            raise Refusal(
                "unavailable",
                f"The task store cannot be used: {error}.",
                "Try again. If it goes on, check the disk that holds the data folder.",
            ) from error

    def _connect(self, durable: bool) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None, check_same_thread=False
        )
        connection.row_factory = sqlite3.Row
        connection.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA secure_delete = FAST")
        return connection

    def _migrate(self, migrations: Sequence[Migration]) -> None:
        applied = self.read("PRAGMA user_version")[0][0]
        if applied > len(migrations):
            raise Refusal(
                "invalid_settings",
                f"{self.path} has schema version {applied}; this release knows {len(migrations)}.",
                "Upgrade Shokado, or set SHOKADO_HOME to another folder.",
            )
        for version, statements in enumerate(migrations[applied:], start=applied + 1):
            with self.transaction() as connection:
                for statement in statements:
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {version}")
