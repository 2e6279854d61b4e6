"""One attempt at one task, and what each way of ending it means."""

import logging
import time
from collections.abc import Callable

from pydantic import BaseModel

from shokado.functions.runtime.audit import audited
from shokado.functions.runtime.runners import Postponed
from shokado.functions.runtime.steps import Trace, tracing
from shokado.functions.runtime.turns import working_for
from shokado.functions.stores.backends import queue
from shokado.functions.stores.queue import Judged, Lease
from shokado.functions.stores.spool import store_bytes
from shokado.functions.tasks.backoff import wait_after
from shokado.specs.moderation import Moderation
from shokado.specs.refusals import RETRYABLE, Refusal
from shokado.specs.settings import settings

Work = Callable[[Lease], BaseModel]

# Faults of the server. Any other refusal is about the input, and would only happen again.
MAY_PASS = RETRYABLE | {"internal", "upstream_error", "storage_full"}
NEEDS_AN_OPERATOR = {"timeout", "not_installed", "invalid_settings", "invalid_policy"}
# A failed detector gives the verdict `review`. That is worth a few seconds to avoid, no more.
ATTEMPTS_FOR_DETECTORS = 3
LARGEST_INLINE_RESULT = 256 * 1024
STAGE_SHARE = 0.6
WAIT_FOR_SERVICE_S = 5.0

log = logging.getLogger("shokado")


class Attempt:
    def __init__(self, lease: Lease) -> None:
        self.lease = lease
        self.progress = 0.0
        self.step: str | None = None
        # The services stop with the worker, so a fault then says nothing about the task.
        self.is_draining = False
        self._stages: dict[str, float] = {}
        self._trace = Trace(on_progress=self._note_progress)
        self._deadline = time.monotonic() + settings().task_timeout_s

    def run(self, work: Work) -> None:
        lease = self.lease
        facts = {"task_id": lease.task_id, "attempt": lease.attempt, "priority": lease.priority}
        try:
            with tracing(self._trace), working_for(lease.owner), audited(lease.kind, **facts):
                result = work(lease)
            self._complete(result)
        except Postponed:  # No fault of the task's, so it spends no attempt.
            queue().release(lease, wait_after(1, WAIT_FOR_SERVICE_S), spend_attempt=False)
        except Refusal as refusal:
            self._fail(refusal)
        except Exception as error:
            log.exception("The task %s failed", self.lease.task_id)
            cause = f"The worker failed with {type(error).__name__}."
            self._fail(Refusal("internal", cause, "Please report it; the log has the details."))

    def keep_alive(self) -> None:
        """Renew the lease, or stop the work if it is no longer wanted."""
        if time.monotonic() > self._deadline:
            cause = f"The task ran for more than {settings().task_timeout_s:g} seconds."
            self._fail(Refusal("timeout", cause, "Send less, or raise SHOKADO_TASK_TIMEOUT_S."))
        if not queue().renew(self.lease, self.progress, self.step):
            self._trace.cancelled.set()

    def hand_back(self) -> None:
        """The worker is stopping, which is no fault of the task."""
        queue().release(self.lease, spend_attempt=False)
        self._trace.cancelled.set()

    def _complete(self, result: BaseModel) -> None:
        is_partial = isinstance(result, Moderation) and any(d.error for d in result.detectors)
        if is_partial and self._has_attempts_left(ATTEMPTS_FOR_DETECTORS):
            return self._try_later()
        stored = result.model_dump_json()
        judged = _judged(result) if isinstance(result, Moderation) else None
        if len(stored) > LARGEST_INLINE_RESULT:
            blob = store_bytes(stored.encode(), is_upload=False).blob
            queue().complete(self.lease, None, blob, judged)
        else:
            queue().complete(self.lease, stored, None, judged)

    def _fail(self, refusal: Refusal) -> None:
        if refusal.code in MAY_PASS and self._has_attempts_left(settings().task_attempts):
            return self._try_later(refusal.retry_after_s or 0)
        is_dead_letter = refusal.code in MAY_PASS | NEEDS_AN_OPERATOR
        if queue().fail(self.lease, refusal, is_dead_letter) and is_dead_letter:
            log.error("The task %s is a dead letter: %s", self.lease.task_id, refusal.code)

    def _has_attempts_left(self, most: int) -> bool:
        return self.is_draining or self.lease.attempt < min(most, settings().task_attempts)

    def _try_later(self, min_wait_s: float = 0) -> None:
        if self.is_draining:
            return self.hand_back()
        wait_s = wait_after(self.lease.attempt, settings().task_retry_s)
        queue().release(self.lease, max(wait_s, min_wait_s))

    def _note_progress(self, what: str, done: float, total: float) -> None:
        """How many stages are to come is unknown, so each covers a share of what is left."""
        self._stages[what] = min(1.0, done / total) if total > 0 else 0.0
        left = 1.0
        for fraction in list(self._stages.values()):
            left *= 1 - STAGE_SHARE * fraction
        self.step, self.progress = what, max(self.progress, min(0.99, round(1 - left, 3)))


def _judged(result: Moderation) -> Judged:
    likeliest = next(iter(result.categories), None)
    return Judged(result.verdict, result.score, likeliest, result.modality or "text")
