"""Timeouts, retries and errors, shared by both clients."""

import json
import os
import random
from typing import Any

import httpx

from shokado.specs.refusals import Refusal
from shokado.specs.streams import StreamEvent

DEFAULT_URL = "http://127.0.0.1:3000"
# A first call may download a model. This is a little over the server's own deadline.
DEFAULT_TIMEOUT_S = 630.0
CONNECT_TIMEOUT_S = 5.0
DEFAULT_RETRIES = 2
FIRST_PAUSE_S, LONGEST_PAUSE_S, LONGEST_RETRY_AFTER_S = 0.5, 8.0, 60.0
RETRIED_STATUSES = (429, 502, 503)


def http_options(url: str, api_key: str | None, timeout_s: float) -> dict[str, Any]:
    key = api_key or os.environ.get("SHOKADO_API_KEY")
    return {
        "base_url": url if "://" in url else f"http://{url}",
        "headers": {"Authorization": f"Bearer {key}"} if key else {},
        "timeout": httpx.Timeout(timeout_s, connect=CONNECT_TIMEOUT_S),
    }


def long_poll_s(http: httpx.Client | httpx.AsyncClient, left_s: float) -> float:
    """How long the server may hold one poll."""
    return max(0.0, min(left_s, 30.0, (http.timeout.read or 60.0) / 2))


def pause_or_raise(
    failure: httpx.Response | httpx.HTTPError, attempt: int, retries: int, may_repeat: bool = True
) -> float:
    """Seconds to wait before another attempt. Raises the refusal where there will be none."""
    if isinstance(failure, httpx.Response):
        is_passing = failure.status_code in RETRIED_STATUSES
        asked = failure.headers.get("retry-after", "")
    else:
        # After a read timeout the server may still be at work: asking again would double it.
        is_passing, asked = not isinstance(failure, httpx.ReadTimeout), ""
        is_passing &= may_repeat or isinstance(failure, httpx.ConnectError | httpx.ConnectTimeout)
    if not is_passing or attempt >= retries:
        raise as_refusal(failure)
    if asked.isdecimal():
        return min(float(asked), LONGEST_RETRY_AFTER_S)
    return min(LONGEST_PAUSE_S, FIRST_PAUSE_S * 2.0**attempt) * random.uniform(0.75, 1)


def as_refusal(failure: httpx.Response | httpx.HTTPError) -> Refusal:
    if isinstance(failure, httpx.ReadTimeout):
        cause = "The server did not answer in time."
        return Refusal("timeout", cause, "Raise the client's timeout, or submit a task.")
    if isinstance(failure, httpx.HTTPError):
        cause = f"The server cannot be reached ({type(failure).__name__})."
        return Refusal("unavailable", cause, "Check the URL, and that `shokado serve` is running.")
    try:
        return Refusal.from_problem(failure.json())
    except (ValueError, KeyError, TypeError):
        cause = f"The server answered {failure.status_code}, and not as Shokado does."
        return Refusal("unavailable", cause, "Check the URL, and any proxy in between.")


def read_event(line: str) -> str | dict[str, Any] | None:
    """One line of a streamed answer: a piece of text, the whole answer, or nothing."""
    if not line.startswith("data:"):
        return None
    event: dict[str, Any] = json.loads(line.removeprefix("data:"))
    if "code" in event:
        raise Refusal.from_problem(event)
    return event if "answer" in event else str(event["text"])


class Following:
    """Where a listener is among a live stream's events, so that it resumes after a break."""

    def __init__(self, after: int, retries: int) -> None:
        self.after = after
        self._retries, self._failures = retries, 0

    def read(self, line: str) -> StreamEvent | None:
        # Even a keep-alive shows that the connection was made again.
        self._failures = 0
        if not line.startswith("data:"):
            return None
        event = StreamEvent.model_validate_json(line.removeprefix("data:"))
        self.after = max(self.after, event.id)
        return event

    def pause_after(self, failure: httpx.Response | httpx.HTTPError) -> float:
        self._failures += 1
        return pause_or_raise(failure, self._failures - 1, self._retries)


def stream_cut() -> Refusal:
    return Refusal("unavailable", "The answer stopped part of the way.", "Ask again.")
