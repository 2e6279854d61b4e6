"""The schema, as steps. `PRAGMA user_version` counts those applied. Never edit one; add one."""

Migration = tuple[str, ...]

_TASKS_AND_FILES: Migration = (
    """CREATE TABLE tasks (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        kind TEXT NOT NULL,
        priority TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'queued',
        created_at REAL NOT NULL,
        finished_at REAL,
        due_at REAL,  -- Queued: the earliest start. Running: the end of the lease. Else NULL.
        lease TEXT,
        attempts INTEGER NOT NULL DEFAULT 0,
        progress REAL NOT NULL DEFAULT 0,
        step TEXT,
        dead_letter INTEGER NOT NULL DEFAULT 0,
        idempotency_key TEXT,
        fingerprint TEXT,
        callback_url TEXT,
        callback_status TEXT,
        callback_due_at REAL,
        callback_attempts INTEGER NOT NULL DEFAULT 0,
        callback_error TEXT,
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
    """CREATE TABLE task_files (
        task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
        digest TEXT NOT NULL,
        PRIMARY KEY (task_id, digest)
    ) WITHOUT ROWID""",
    "CREATE INDEX task_files_by_digest ON task_files (digest)",
    # Every accept checks the backlog, and counting rows would slow it as the queue grows.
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
    """CREATE TABLE files (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        digest TEXT NOT NULL,
        name TEXT NOT NULL,
        created_at REAL NOT NULL
    )""",
    "CREATE INDEX files_by_digest ON files (digest)",
    "CREATE INDEX files_by_age ON files (created_at)",
)

MIGRATIONS: list[Migration] = [_TASKS_AND_FILES]
