"""Examples, heads and rollouts."""

from shokado.functions.stores.migrations import Migration

_LEARNING: Migration = (
    """CREATE TABLE examples (
        id BIGSERIAL PRIMARY KEY,
        example_id TEXT NOT NULL UNIQUE,
        content_key TEXT NOT NULL,
        violates BOOLEAN NOT NULL,
        category TEXT,
        content TEXT NOT NULL
    )""",
    "CREATE INDEX examples_by_content ON examples (content_key)",
    "CREATE INDEX examples_by_category ON examples (violates, category, id)",
    # An example's texts and pictures, apart, so that listing examples reads no picture.
    """CREATE TABLE example_parts (
        example BIGINT NOT NULL REFERENCES examples (id) ON DELETE CASCADE,
        kind TEXT NOT NULL,
        content TEXT NOT NULL,
        PRIMARY KEY (example, kind)
    )""",
    """CREATE TABLE example_vectors (
        example BIGINT NOT NULL REFERENCES examples (id) ON DELETE CASCADE,
        space TEXT NOT NULL,
        width BIGINT NOT NULL,
        vectors BYTEA NOT NULL,
        PRIMARY KEY (example, space)
    )""",
    # One row, which changes with the examples: a request reads it to see if its copy is current.
    "CREATE TABLE examples_revision (id BIGINT PRIMARY KEY, revision TEXT NOT NULL)",
    "CREATE TABLE model_versions (version BIGINT PRIMARY KEY, content TEXT NOT NULL)",
    "CREATE TABLE heads (name TEXT PRIMARY KEY, content BYTEA NOT NULL)",
    """CREATE TABLE rollouts (
        rollout_id BIGSERIAL PRIMARY KEY,
        version BIGINT NOT NULL,
        replaces BIGINT NOT NULL,
        falls_back_to BIGINT,
        mode TEXT NOT NULL,
        share DOUBLE PRECISION NOT NULL,
        state TEXT NOT NULL,
        services TEXT NOT NULL,
        error TEXT,
        started_at DOUBLE PRECISION NOT NULL
    )""",
    """CREATE TABLE replicas (
        name TEXT PRIMARY KEY,
        service TEXT NOT NULL,
        seen_at DOUBLE PRECISION NOT NULL,
        ready_for BIGINT,
        content TEXT NOT NULL
    )""",
    """CREATE TABLE trials (
        id BIGSERIAL PRIMARY KEY,
        rollout_id BIGINT NOT NULL,
        request TEXT NOT NULL,
        content_key TEXT NOT NULL,
        version BIGINT NOT NULL,
        served BOOLEAN NOT NULL,
        verdict TEXT NOT NULL,
        failed BOOLEAN NOT NULL,
        seconds DOUBLE PRECISION NOT NULL
    )""",
    "CREATE INDEX trials_by_rollout ON trials (rollout_id)",
)

MIGRATIONS: list[Migration] = [_LEARNING]
