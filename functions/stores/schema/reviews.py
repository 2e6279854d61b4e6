"""Claims, the decision log, and the indexes on tasks that the queue and the status need."""

from shokado.functions.stores.migrations import Migration

_UNDECIDED = "WHERE verdict IS NOT NULL AND review IS NULL"
_CLAIMS_AND_DECISIONS: Migration = (
    f"CREATE INDEX tasks_by_risk ON tasks (verdict, risk DESC, id) {_UNDECIDED}",
    f"CREATE INDEX tasks_by_doubt ON tasks (verdict, (abs(risk - 0.5)), id) {_UNDECIDED}",
    "CREATE INDEX tasks_dead_letters ON tasks (id) WHERE dead_letter",
    """CREATE TABLE review_claims (
        task_id TEXT PRIMARY KEY REFERENCES tasks ON DELETE CASCADE,
        reviewer TEXT NOT NULL,
        expires_at DOUBLE PRECISION NOT NULL
    )""",
    """CREATE TABLE reviews (
        id TEXT PRIMARY KEY,
        task_id TEXT NOT NULL,
        verdict TEXT NOT NULL,
        -- It allowed what the detectors blocked, or blocked what they allowed.
        overturn BOOLEAN NOT NULL,
        reversed BOOLEAN NOT NULL DEFAULT FALSE,
        decided_at DOUBLE PRECISION NOT NULL,
        -- Set until the training examples have caught up with it.
        untaught_since DOUBLE PRECISION,
        record TEXT NOT NULL
    )""",
    "CREATE INDEX reviews_by_task ON reviews (task_id, id)",
    "CREATE INDEX reviews_by_age ON reviews (decided_at)",
    "CREATE UNIQUE INDEX reviews_standing ON reviews (task_id) WHERE NOT reversed",
    "CREATE INDEX reviews_untaught ON reviews (untaught_since) WHERE untaught_since IS NOT NULL",
    "CREATE TABLE review_secret (id BIGINT PRIMARY KEY, secret TEXT NOT NULL)",
)

MIGRATIONS: list[Migration] = [_CLAIMS_AND_DECISIONS]
