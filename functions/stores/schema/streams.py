"""Which gateway holds each live stream."""

from shokado.functions.stores.migrations import Migration

_HOMES: Migration = (
    """CREATE TABLE stream_homes (
        stream_id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        gateway_url TEXT NOT NULL,
        seen_at DOUBLE PRECISION NOT NULL
    )""",
)

MIGRATIONS: list[Migration] = [_HOMES]
