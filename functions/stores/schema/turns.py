"""Lets keys take turns at the queue.

It counts its versions apart from the tasks, so that an older release still opens the database.
"""

from shokado.functions.stores.migrations import Migration

MIGRATIONS: list[Migration] = [
    ("CREATE INDEX tasks_by_turn ON tasks (priority, owner, id, due_at) WHERE due_at IS NOT NULL",)
]
