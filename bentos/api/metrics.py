"""Prometheus metrics, drawn from the audit line of each request."""

import functools
from typing import Any

from shokado.functions.audit import Line

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120, 600)


@functools.cache
def _metrics() -> dict[str, Any]:
    # Imported late: BentoML must first point prometheus_client at its multiprocess folder.
    from prometheus_client import Counter, Histogram

    return {
        "requests": Counter("shokado_requests", "Requests by outcome", ["verb", "outcome"]),
        "steps": Histogram("shokado_step_seconds", "Time per step", ["step"], buckets=_SECONDS),
        "degradations": Counter("shokado_degradations", "Degradations by code", ["code"]),
        "events": Counter("shokado_events", "Cache hits, misses and other counts", ["event"]),
        "tokens": Counter("shokado_tokens", "Tokens in prepared results"),
        "saved": Counter("shokado_tokens_saved", "Tokens saved against the plain way"),
    }


def record_request(line: Line) -> None:
    metrics = _metrics()
    metrics["requests"].labels(line["verb"], line["outcome"]).inc()
    for step, seconds in line["timings"].items():
        metrics["steps"].labels(step).observe(seconds)
    for code in line.get("degradations", []):
        metrics["degradations"].labels(code).inc()
    for event, amount in line["counters"].items():
        metrics["events"].labels(event).inc(amount)
    if tokens := line.get("tokens"):
        metrics["tokens"].inc(tokens)
        metrics["saved"].inc(max(0, (line.get("plain_tokens") or 0) - tokens))
