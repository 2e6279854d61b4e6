"""What an operator gives moderation: policies, their logos, and hash banks."""

from shokado.functions.stores.migrations import Migration

_POLICIES_AND_BANKS: Migration = (
    """CREATE TABLE policies (
        version BIGINT PRIMARY KEY,
        stored_at DOUBLE PRECISION NOT NULL,
        content TEXT NOT NULL
    )""",
    "CREATE TABLE logos (name TEXT PRIMARY KEY, png BYTEA NOT NULL)",
    """CREATE TABLE bank_entries (
        id BIGSERIAL PRIMARY KEY,
        bank TEXT NOT NULL,
        category TEXT NOT NULL,
        pdq TEXT NOT NULL,
        source TEXT NOT NULL,
        added_at TEXT NOT NULL,
        removed_at TEXT
    )""",
    """CREATE UNIQUE INDEX bank_entries_live ON bank_entries (bank, source, pdq, category)
        WHERE removed_at IS NULL""",
    # One row. Writers take turns at it, so a reader of a revision sees every earlier change.
    "CREATE TABLE bank_revision (revision BIGINT NOT NULL, changed_at TEXT NOT NULL)",
    "INSERT INTO bank_revision VALUES (0, '')",
)

MIGRATIONS: list[Migration] = [_POLICIES_AND_BANKS]
