"""One line per request: what was done and how it ended, never what the file holds."""

import contextlib
import contextvars
import json
import logging
import time
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from shokado.functions.runners import not_installed
from shokado.functions.steps import tracing
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

AUDIT_VERSION = 1
Line = dict[str, Any]

log = logging.getLogger("shokado.audit")
# The server adds its metrics here.
listeners: list[Callable[[Line], None]] = []
_open_line: contextvars.ContextVar[Line | None] = contextvars.ContextVar("audit", default=None)


@contextlib.contextmanager
def audited(verb: str) -> Iterator[Line]:
    """Audit a verb. One that runs inside another adds to the outer verb's line."""
    if (outer := _open_line.get()) is not None:
        yield outer
        return
    line: Line = {
        "version": AUDIT_VERSION,
        "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
        "id": uuid.uuid4().hex,
        "verb": verb,
        "outcome": "ok",
    }
    token, started = _open_line.set(line), time.perf_counter()
    with tracing() as trace:
        try:
            yield line
        except ImportError as error:
            line["outcome"] = "not_installed"
            raise not_installed(error) from error
        except BaseException as error:
            line["outcome"] = error.code if isinstance(error, Refusal) else "internal"
            raise
        finally:
            _open_line.reset(token)
            line["steps"], line["timings"] = list(trace.timings), dict(trace.timings)
            line["counters"] = dict(trace.counters)
            line["seconds"] = round(time.perf_counter() - started, 6)
            _write(line)


def _write(line: Line) -> None:
    text = json.dumps(line)
    log.info(text)
    for listener in listeners:
        listener(line)
    if path := settings().audit_file:
        try:
            with path.open("a", encoding="utf-8") as out:
                out.write(text + "\n")
        except OSError as error:
            log.error("Cannot write the audit file: %s", error.strerror)
