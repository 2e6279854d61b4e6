"""Where in a frame a detector sees a category: it scores overlapping windows of that frame."""

import itertools
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from shokado.functions.moderation.detectors import Frame
from shokado.functions.moderation.policies import active_policy, published
from shokado.functions.runtime.runners import Runners
from shokado.specs.moderation import Moderation, Score
from shokado.specs.payloads import Picture
from shokado.specs.policies import Policy
from shokado.specs.refusals import Refusal

if TYPE_CHECKING:
    from PIL.Image import Image

# A window is 2 x 2 cells, so the model runs (CELLS - 1) ** 2 times.
CELLS = 5
WINDOWS = list(itertools.product(range(CELLS - 1), repeat=2))
# Logos have boxes of their own, and a hash is of the whole picture.
_HAVE_NO_HEAT = ("logos", "pdq")
_EDGE = 1e-12


class HeatMap(BaseModel):
    category: str
    detector: str
    peak: float = Field(description="The score of the strongest window.")
    cells: list[list[float]] = Field(
        description="By row. 0 is this frame's coldest, 1 its hottest."
    )


def heat_map(
    picture: Picture, result: Moderation | None, category: str | None, runners: Runners
) -> HeatMap:
    """For `category`, or the one that scored highest in the pictures."""
    import numpy as np

    from shokado.functions.moderation.visual import DETECTORS

    scores = [s for s in (result.scores if result else []) if s.detector in DETECTORS]
    chosen = _strongest(scores, category)
    assert result is not None
    frames = [Frame(window) for window in runners.decode("Image", windows_of, picture)]
    found = np.zeros(len(frames))
    for signal in DETECTORS[chosen.detector](frames, _policy_of(result), runners).signals:
        if signal.category == chosen.category:
            found[signal.item] = max(found[signal.item], signal.score)
    # Most scores are next to 0 or 1, and only their log-odds tell them apart.
    odds = np.log(found.clip(_EDGE) / (1 - found).clip(_EDGE))
    total, covered = np.zeros((2, CELLS, CELLS))
    for (row, column), value in zip(WINDOWS, odds, strict=True):
        total[row : row + 2, column : column + 2] += value
        covered[row : row + 2, column : column + 2] += 1
    mean = total / covered
    # A difference of less than one in log-odds is not worth full colour.
    cells = ((mean - mean.min()) / max(float(np.ptp(mean)), 1.0)).round(3).tolist()
    peak = round(float(found.max()), 4)
    return HeatMap(category=chosen.category, detector=chosen.detector, peak=peak, cells=cells)


def _strongest(scores: list[Score], category: str | None) -> Score:
    wanted = [
        s for s in scores if s.detector not in _HAVE_NO_HEAT and category in (None, s.category)
    ]
    if not wanted:
        cause = f"No picture model scored {category or 'a category'} in this task."
        raise Refusal("not_found", cause, "Ask for a category that has a score from a frame.")
    return max(wanted, key=lambda score: score.value)


def windows_of(picture: Picture) -> list[Picture]:
    image = picture.pil()
    return [Picture(_window(image, *place)) for place in WINDOWS]


def _window(image: "Image", row: int, column: int) -> "Image":
    left, top = column * image.width // CELLS, row * image.height // CELLS
    right, bottom = (column + 2) * image.width // CELLS, (row + 2) * image.height // CELLS
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))


def _policy_of(result: Moderation) -> Policy:
    """The one that gave the verdict, since its descriptions may have changed since."""
    try:
        return published(int(result.policy.rpartition("@")[2])).policy
    except (Refusal, ValueError):
        return active_policy()
