"""The one place that picks what stands behind the database, record and queue seams."""

import functools
import threading
from pathlib import Path

from shokado.functions.stores.database import Database
from shokado.functions.stores.migrations import current_schema
from shokado.functions.stores.queue import Queue
from shokado.functions.stores.records import Records
from shokado.functions.stores.sql_queue import SqlQueue
from shokado.functions.stores.sql_records import SqlRecords
from shokado.functions.stores.sqlite_database import SqliteDatabase
from shokado.specs.settings import settings

# Threads that start together must not each open a pool or join a consumer group.
_opening = threading.Lock()


def database() -> Database:
    """Opened, and migrated, on first use."""
    with _opening:
        return _database(settings().database_url or sqlite_path())


def existing_database() -> Database | None:
    """For a read that should not create the data folder: None if nothing was ever stored."""
    return database() if settings().database_url or sqlite_path().exists() else None


def records() -> Records:
    return SqlRecords(database())


def queue() -> Queue:
    opened = database()
    with _opening:
        return _queue(opened)


def sqlite_path() -> Path:
    return settings().home / "records" / "shokado.sqlite3"


@functools.lru_cache(maxsize=1)
def _database(place: str | Path) -> Database:
    if isinstance(place, Path):
        return SqliteDatabase(place, current_schema())
    from shokado.functions.stores.postgres_database import PostgresDatabase

    return PostgresDatabase(place, current_schema(), settings().database_connections)


@functools.lru_cache(maxsize=1)
def _queue(opened: Database) -> Queue:
    return SqlQueue(opened)
