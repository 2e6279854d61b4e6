"""Tasks, and the files that they and `file_id`s keep."""

from shokado.functions.stores.migrations import Migration, Only

_TASKS_AND_FILES: Migration = (
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        kind TEXT NOT NULL,
        priority TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'queued',
        created_at DOUBLE PRECISION NOT NULL,
        started_at DOUBLE PRECISION,
        finished_at DOUBLE PRECISION,
        -- Queued, the earliest start. Running, the end of the lease. Else NULL.
        due_at DOUBLE PRECISION,
        -- The outbox. When Kafka is next owed a message about this task.
        announce_at DOUBLE PRECISION,
        lease TEXT,
        attempts BIGINT NOT NULL DEFAULT 0,
        progress DOUBLE PRECISION NOT NULL DEFAULT 0,
        step TEXT,
        dead_letter BOOLEAN NOT NULL DEFAULT FALSE,
        idempotency_key TEXT,
        fingerprint TEXT,
        callback_url TEXT,
        callback_status TEXT,
        callback_due_at DOUBLE PRECISION,
        callback_attempts BIGINT NOT NULL DEFAULT 0,
        callback_error TEXT,
        -- Copied from a moderation result, for the review queue to search.
        verdict TEXT,
        risk DOUBLE PRECISION,
        category TEXT,
        modality TEXT,
        review TEXT,
        error TEXT,
        result_blob TEXT,
        password TEXT,
        request TEXT NOT NULL,  -- The long columns come last, where a scan need not read them.
        result TEXT
    )""",
    "CREATE INDEX tasks_unfinished ON tasks (priority, id, due_at) WHERE due_at IS NOT NULL",
    "CREATE INDEX tasks_finished ON tasks (finished_at) WHERE finished_at IS NOT NULL",
    "CREATE INDEX tasks_by_owner ON tasks (owner, id)",
    "CREATE INDEX tasks_to_call ON tasks (callback_due_at) WHERE callback_due_at IS NOT NULL",
    """CREATE UNIQUE INDEX tasks_by_key ON tasks (owner, idempotency_key)
        WHERE idempotency_key IS NOT NULL""",
    "CREATE INDEX tasks_by_result ON tasks (result_blob) WHERE result_blob IS NOT NULL",
    Only(
        "postgresql", "CREATE INDEX outbox ON tasks (announce_at, id) WHERE announce_at IS NOT NULL"
    ),
    """CREATE TABLE task_files (
        task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
        digest TEXT NOT NULL,
        PRIMARY KEY (task_id, digest)
    ) WITHOUT ROWID""",
    "CREATE INDEX task_files_by_digest ON task_files (digest)",
    # Callbacks about what happens to a task after its end. A row goes once it is settled.
    """CREATE TABLE task_events (
        id TEXT PRIMARY KEY,
        task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
        type TEXT NOT NULL,
        happened_at DOUBLE PRECISION NOT NULL,
        due_at DOUBLE PRECISION NOT NULL,
        attempts BIGINT NOT NULL DEFAULT 0,
        review TEXT NOT NULL
    )""",
    "CREATE INDEX task_events_due ON task_events (due_at)",
    "CREATE INDEX task_events_by_task ON task_events (task_id)",
    """CREATE TABLE files (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        digest TEXT NOT NULL,
        name TEXT NOT NULL,
        created_at DOUBLE PRECISION NOT NULL
    )""",
    "CREATE INDEX files_by_digest ON files (digest)",
    "CREATE INDEX files_by_age ON files (created_at)",
)

# Every accept checks the backlog, and counting rows would slow it as the queue grows. In
# PostgreSQL all writers would wait for these three rows, so there a recent count serves instead.
_COUNTERS = (
    "CREATE TABLE backlog (priority TEXT PRIMARY KEY, tasks INTEGER NOT NULL)",
    "INSERT INTO backlog VALUES ('live', 0), ('normal', 0), ('backfill', 0)",
    """CREATE TRIGGER backlog_on_insert AFTER INSERT ON tasks BEGIN
        UPDATE backlog SET tasks = tasks + 1 WHERE priority = new.priority;
    END""",
    """CREATE TRIGGER backlog_on_update AFTER UPDATE OF due_at ON tasks
    WHEN (old.due_at IS NULL) != (new.due_at IS NULL) BEGIN
        UPDATE backlog SET tasks = tasks + (CASE WHEN new.due_at IS NULL THEN -1 ELSE 1 END)
        WHERE priority = new.priority;
    END""",
)

MIGRATIONS: list[Migration] = [(*_TASKS_AND_FILES, *(Only("sqlite", s) for s in _COUNTERS))]
