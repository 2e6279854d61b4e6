"""The one place that picks what stands behind the record and queue seams."""

import functools
from pathlib import Path

from shokado.functions.stores.queue import Queue
from shokado.functions.stores.records import Records
from shokado.functions.stores.sqlite.database import Database
from shokado.functions.stores.sqlite.queue import SqliteQueue
from shokado.functions.stores.sqlite.records import SqliteRecords
from shokado.specs.settings import settings


def records() -> Records:
    return SqliteRecords(_database(settings().home))


def queue() -> Queue:
    return SqliteQueue(_database(settings().home))


@functools.lru_cache(maxsize=1)
def _database(home: Path) -> Database:
    return Database(home / "records" / "records.sqlite3")
