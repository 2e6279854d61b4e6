"""Which priorities a worker may take next."""

from collections import Counter

from shokado.specs.settings import settings
from shokado.specs.settings.stores import hours_in
from shokado.specs.tasks import Priority


def open_priorities(running: Counter[Priority], utc_hour: int) -> list[Priority]:
    """Most urgent first. A running task is never interrupted, so room is kept in advance."""
    return [name for name in _with_room(running, utc_hour) if name in settings().task_priorities]


def _with_room(running: Counter[Priority], utc_hour: int) -> list[Priority]:
    slots, taken = settings().task_slots, settings().task_priorities
    if running.total() >= slots:
        return []
    # One slot is for `live` alone, so that a run of long tasks cannot hold it up.
    if "live" in taken and running["normal"] + running["backfill"] >= max(1, slots - 1):
        return ["live"]
    is_idle = settings().backfill_when_idle and not running["live"] and not running["normal"]
    may_backfill = is_idle or utc_hour in hours_in(settings().backfill_hours)
    backfill_slots = slots if taken == ["backfill"] else max(1, slots // 2)
    if may_backfill and running["backfill"] < backfill_slots:
        return ["live", "normal", "backfill"]
    return ["live", "normal"]
