"""The wait between tries, for tasks and callbacks alike."""

import random

GROWTH = 4
LONGEST_WAIT_S = 6 * 3600


def wait_after(attempt: int, first_s: float) -> float:
    """Jitter keeps the victims of one outage from all coming back together."""
    wait_s = min(first_s * float(GROWTH ** min(attempt - 1, 32)), LONGEST_WAIT_S)
    return wait_s * random.uniform(0.8, 1.2)
