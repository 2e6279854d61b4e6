"""Sends Kafka the messages that it is owed.

The commit that makes a task due also sets its `announce_at`, which is cleared only once Kafka has
the message. So a crash or an outage between the two delays a message or repeats it, and never
loses it. Every gateway and worker sends, since the workers may have scaled to zero.
"""

import json
import logging
import threading
import time
from typing import Any

from confluent_kafka import KafkaException, Producer

from shokado.functions.stores.database import Database, Row, marks
from shokado.functions.stores.kafka.topics import DEAD, client, ensure_topics, topic
from shokado.specs.refusals import Refusal

MESSAGE_VERSION = 1
LOOK_EVERY_S = 0.25
WAIT_AFTER_FAULT_S = 2.0
SEND_TIMEOUT_S = 10
# The rows that one sender has picked are its own for this long.
RESEND_AFTER_S = 15
PICK = """UPDATE tasks SET announce_at = :resend_at WHERE id IN (
        SELECT id FROM tasks WHERE announce_at <= :now
        ORDER BY announce_at, id LIMIT 500 FOR UPDATE SKIP LOCKED)
    RETURNING id, kind, priority, attempts, dead_letter, error"""

log = logging.getLogger("shokado")


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._producer = client(
            Producer, {"enable.idempotence": True, "message.timeout.ms": SEND_TIMEOUT_S * 1000}
        )
        self._has_topics = False
        self._woken, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="outbox", daemon=True)
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        """After one last round, for the tasks that a stopping worker has handed back."""
        self._closed.set()
        self._woken.set()
        self._thread.join(SEND_TIMEOUT_S / 2)

    def _run(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._closed.is_set()
            self._woken.clear()
            try:
                if not self._send_owed() and not self._closed.is_set():
                    self._woken.wait(LOOK_EVERY_S)
            except Exception as error:
                is_outage = isinstance(error, Refusal | KafkaException)
                log.warning("Messages for Kafka are waiting: %s", error, exc_info=not is_outage)
                is_last = self._closed.wait(WAIT_AFTER_FAULT_S)

    def _send_owed(self) -> bool:
        if not self._has_topics:
            # A broker that makes topics on first use would give them one partition.
            ensure_topics()
            self._has_topics = True
        self._producer.poll(0)
        resend_at = (now := time.time()) + RESEND_AFTER_S
        rows = self._database.read(PICK, {"now": now, "resend_at": resend_at})
        if sent := self._send(sorted(rows, key=lambda row: row["id"])):
            # A task that a worker has taken meanwhile has a new time, which must stay.
            self._database.write(
                f"""UPDATE tasks SET announce_at = NULL
                WHERE id IN ({marks(sent)}) AND announce_at = ?""",
                (*sent, resend_at),
            )
        return bool(rows)

    def _send(self, rows: list[Row]) -> list[str]:
        """The ids that the brokers have acknowledged."""
        sent: list[str] = []
        faults: list[Any] = []

        def note(error: Any, message: Any) -> None:
            faults.append(error) if error else sent.append(message.key().decode())

        for row in rows:
            name = topic(DEAD if row["dead_letter"] else row["priority"])
            self._producer.produce(name, _message(row), row["id"], on_delivery=note)
        self._producer.flush(SEND_TIMEOUT_S + 1)
        if faults:
            log.warning("Kafka did not take %d messages: %s", len(faults), faults[0].str())
        return list(sent)


def _message(row: Row) -> str:
    """Nothing that a user sent is in a task's message."""
    message = {"version": MESSAGE_VERSION, "task_id": row["id"], "kind": row["kind"]}
    if row["dead_letter"]:
        code = json.loads(row["error"])["code"]
        message |= {"priority": row["priority"], "attempts": row["attempts"], "code": code}
    return json.dumps(message)
