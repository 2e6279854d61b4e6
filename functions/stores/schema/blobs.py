"""What is known about blobs, apart from their content."""

from shokado.functions.stores.migrations import Migration

_BLOBS: Migration = (
    # S3 alone: it can neither renew an object's age nor list objects by it.
    "CREATE TABLE blobs (digest TEXT PRIMARY KEY, stored_at DOUBLE PRECISION NOT NULL)",
    "CREATE INDEX blobs_by_age ON blobs (stored_at, digest)",
    """CREATE TABLE blob_holds (
        holder TEXT NOT NULL,
        digest TEXT NOT NULL,
        held_until DOUBLE PRECISION,
        PRIMARY KEY (holder, digest)
    ) WITHOUT ROWID""",
    "CREATE INDEX blob_holds_by_digest ON blob_holds (digest)",
    "CREATE INDEX blob_holds_by_end ON blob_holds (held_until) WHERE held_until IS NOT NULL",
    """CREATE TABLE uploads (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        name TEXT NOT NULL,
        size BIGINT NOT NULL,
        digest TEXT NOT NULL,
        expires_at DOUBLE PRECISION NOT NULL,
        file_id TEXT
    )""",
    "CREATE INDEX uploads_by_expiry ON uploads (expires_at)",
)

MIGRATIONS: list[Migration] = [_BLOBS]
