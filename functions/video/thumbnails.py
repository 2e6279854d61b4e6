"""A frame reduced to a thumbnail, and the ways in which two of them differ."""

import functools
from dataclasses import dataclass

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

THUMBNAIL_PX = (64, 36)
SHARPNESS_PX = (256, 144)
# In levels of 255. A cell that moves by SATURATED has simply become something else.
SATURATED, CHANGED = 40, 10
BLANK_SPREAD, BLACK, WHITE = 4, 32, 224


@dataclass(eq=False)
class Look:
    frame: int
    time_s: float
    cells: NDArray[np.uint8]  # Y, U and V, each 36 x 64
    sharpness: float
    # The share of it that is of one even colour, as a screen's background is and a camera's is not.
    flatness: float

    @functools.cached_property
    def palette(self) -> NDArray[np.float32]:
        """Square roots of a joint colour histogram, so that a dot product is their overlap."""
        y, u, v = self.cells.astype(np.int16)
        bins = y // 32 * 81 + ((u - 92) // 8).clip(0, 8) * 9 + ((v - 92) // 8).clip(0, 8)
        return np.asarray(np.sqrt(np.bincount(bins.ravel(), minlength=648) / bins.size), np.float32)

    @functools.cached_property
    def is_blank(self) -> bool:
        """Plain black or white, as in the middle of a fade or a flash."""
        luma = self.cells[0]
        return bool(luma.std() < BLANK_SPREAD and not BLACK < luma.mean() < WHITE)

    @functools.cached_property
    def detail(self) -> float:
        """The energy of its edges."""
        luma = self.cells[0].astype(np.float32)
        return float((np.diff(luma, axis=0) ** 2).mean() + (np.diff(luma, axis=1) ** 2).mean())


class Looker:
    def __init__(self) -> None:
        self._shrinker, self._sampler = VideoReformatter(), VideoReformatter()

    def __call__(self, number: int, time_s: float, frame: VideoFrame) -> Look:
        cells = self._shrinker.reformat(
            frame, *THUMBNAIL_PX, "yuv444p", interpolation="AREA", threads=1
        )
        # Single pixels, since averaging would hide blur.
        points = self._sampler.reformat(
            frame, *SHARPNESS_PX, "gray", interpolation="POINT", threads=1
        )
        luma = points.to_ndarray().astype(np.float32)
        curvature = (luma[:, 2:] + luma[:, :-2] - 2 * luma[:, 1:-1]).ravel()
        sharpness = float(np.sqrt(curvature @ curvature / curvature.size))
        flatness = 1 - np.count_nonzero(curvature) / curvature.size
        thumbnail = np.array(cells.to_ndarray(), np.uint8, order="C")
        return Look(number, time_s, thumbnail, sharpness, float(flatness))


def _gaps(a: Look, b: Look) -> NDArray[np.uint8]:
    y, u, v = np.maximum(a.cells, b.cells) - np.minimum(a.cells, b.cells)
    gaps: NDArray[np.uint8] = np.maximum(y, np.maximum(u, v))
    return gaps


def difference(a: Look, b: Look) -> float:
    """From 0 to 1: how much of the picture is not where it was."""
    gaps = np.minimum(_gaps(a, b), SATURATED)
    return int(gaps.sum(dtype=np.uint32)) / (gaps.size * SATURATED)


def distance(a: Look, b: Look) -> float:
    """From 0 to 2: `difference` plus the change of palette, which motion alone leaves small."""
    moved = difference(a, b)
    # A flat picture crosses the histogram's bins all at once, however little it changes.
    return moved + min(moved, max(0.0, 1 - float(a.palette @ b.palette)))


def changed_share(a: Look, b: Look) -> float:
    return float(np.count_nonzero(_gaps(a, b) > CHANGED) / a.cells[0].size)


def correlation(a: Look, b: Look) -> float:
    """Near 1 for the same shapes under any light; 0 where either has no shapes."""
    x, y = (look.cells[0].ravel().astype(np.float32) for look in (a, b))
    x, y = x - x.mean(), y - y.mean()
    return float(x @ y / (np.sqrt((x @ x) * (y @ y)) + x.size))
