"""What appears on a recorded screen: each region, however small, that changes and holds still."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from shokado.functions.image.text_lines import Mask, Rect
from shokado.functions.video.index import FrameIndex
from shokado.functions.video.pixels import Display, Painter
from shokado.functions.video.reader import Reader

Grey = NDArray[np.uint8]

# What holds for two looks in a row is seen, so whatever is on the screen for a second.
LOOK_EVERY_S = 0.5
# Frames are compared at a third of their size, in cells of about a letter.
_REDUCTION, _CELL = 3, 4
CELL_PX = _REDUCTION * _CELL
# Levels of 255. A keyframe redraws still text with less of a difference than this.
_CHANGED = 28
# Changed cells this near to each other, down and across, are one change.
_REACH = (3, 7)
# A change to more of the screen than this, scattered or not, is a new screen.
_NEW_SCREEN_SHARE = 0.2
# Decoding this many pixels takes a few seconds. It is about two minutes of 1080p at 30 fps.
MAX_DECODED_PIXELS = 8_000_000_000
# A frame that repeats the one before costs next to nothing, so one this much larger drew something.
_MIN_DRAWING_BYTES = 60
_MAX_REMEMBERED = 24


@dataclass(frozen=True, eq=False)
class Change:
    frame: int
    # When it was first seen.
    time_s: float
    cells: Mask
    is_screen: bool
    # It shows what an earlier screen had in that place, as when a message goes away.
    is_repeat: bool

    @property
    def rect(self) -> Rect:
        rows, columns = (np.flatnonzero(self.cells.any(axis=axis)) for axis in (1, 0))
        left, top, right, bottom = columns[0], rows[0], columns[-1] + 1, rows[-1] + 1
        return CELL_PX * left, CELL_PX * top, CELL_PX * right, CELL_PX * bottom


def cells_of(rect: Rect) -> tuple[slice, slice]:
    left, top, right, bottom = (max(0, int(edge // CELL_PX)) for edge in rect)
    return slice(top, bottom + 1), slice(left, right + 1)


def frames_to_compare(index: FrameIndex, span: range, frame_pixels: int) -> tuple[list[int], bool]:
    """Two frames a second wherever something is drawn, and whether that is all such stretches.

    Of a long video, those stretches between keyframes are decoded in which most is drawn at once.
    """
    sizes = index.sizes[index.packet_of]
    keys = [key for key in index.keyframes().tolist() if span.start < key < span.stop]
    stretches = []
    for first, stop in zip([span.start, *keys], [*keys, span.stop], strict=True):
        following = sizes[first + 1 : stop]
        idle = following.min() if len(following) else 0
        drawing = np.flatnonzero(following > idle + _MIN_DRAWING_BYTES) + first + 1
        # A constant bit rate pads every frame alike, and so says nothing.
        is_padded = idle > sizes[first] / 50
        last = stop - 1 if is_padded else int(drawing.max(initial=first))
        stretches.append((int(following.max(initial=0)), first, last))
    allowance = MAX_DECODED_PIXELS // frame_pixels
    firsts = [first for _, first, _ in stretches]
    wanted = set(firsts[:: -(-2 * len(firsts) // max(2, allowance // 4))])
    allowance, is_all = allowance - 4 * len(wanted), len(wanted) == len(firsts)
    for _, first, last in sorted(stretches, key=lambda stretch: -stretch[0]):
        is_all &= last - first <= max(0, allowance)
        last = min(last, first + max(0, allowance))
        allowance -= last - first
        if last > first:
            times_s = np.arange(index.times_s[first], index.times_s[last], LOOK_EVERY_S)
            wanted |= {first, *map(index.frame_at, times_s), last}
    # Frames that nothing refers to need not be decoded, unless they are asked for.
    anchors = np.flatnonzero(index.is_anchor)
    later = anchors[np.searchsorted(anchors, sorted(wanted)).clip(max=len(anchors) - 1)]
    near = [
        int(anchor if anchor in span and index.times_s[anchor] - index.times_s[n] < 0.2 else n)
        for n, anchor in zip(sorted(wanted), later, strict=True)
    ]
    return sorted(set(near)), is_all


def find_changes(
    reader: Reader, display: Display, numbers: list[int]
) -> Iterator[tuple[list[Change], VideoFrame]]:
    """In order of time, with the frame that shows them. The first frame is a new screen."""
    columns, rows = (max(1, round(side / CELL_PX)) for side in (display.width, display.height))
    paint = Painter(display, columns * _CELL, rows * _CELL)
    screen, held = _Screen(), None
    for number, frame in reader.frames(numbers):
        grey, time_s = np.asarray(paint.grey(frame)), float(reader.index.times_s[number])
        if held and (changes := screen.settle(*held[:3], (grey, time_s))):
            yield changes, held[3]
        held = number, time_s, grey, frame
    if held and (changes := screen.settle(*held[:3], None)):
        yield changes, held[3]


class _Screen:
    def __init__(self) -> None:
        self._shown: Grey | None = None
        self._earlier: list[Grey] = []

    def settle(
        self, frame: int, time_s: float, grey: Grey, after: tuple[Grey, float] | None
    ) -> list[Change]:
        """What is new in this look, and is still there in the one after."""
        import cv2

        if self._shown is None:
            self._shown = grey.copy()
            everything = np.ones_like(_differing(grey, grey))
            return [Change(frame, time_s, everything, is_screen=True, is_repeat=False)]
        new = _differing(grey, self._shown)
        if not new.any():
            return []
        # Where looks are far apart, nothing was drawn after the first.
        is_last = after is None or after[1] - time_s > 2 * LOOK_EVERY_S
        moving = np.zeros_like(new) if after is None or is_last else _differing(grey, after[0])
        near = cv2.dilate(new.astype(np.uint8), np.ones([2 * r + 1 for r in _REACH], np.uint8))
        count, labels = cv2.connectedComponents(near, connectivity=4)
        sizes = np.bincount(labels[new], minlength=count)
        restless = np.bincount(labels[new & moving], minlength=count)
        # A pointer or a caret may go on moving over a region that has come to rest.
        is_still = restless <= sizes // 5
        is_still[0] = False
        if is_still[labels].mean() > _NEW_SCREEN_SHARE:
            regions, is_screen = [new & is_still[labels]], True
        else:
            regions, is_screen = [new & (labels == n) for n in np.flatnonzero(is_still)], False
        changes = [Change(frame, time_s, r, is_screen, self._was_shown(grey, r)) for r in regions]
        if changes:
            # A word or less is not worth remembering.
            if max(change.cells.sum() for change in changes) > 2 * _REACH[1]:
                self._earlier = [*self._earlier[1 - _MAX_REMEMBERED :], self._shown.copy()]
            settled = is_still[labels].repeat(_CELL, 0).repeat(_CELL, 1)
            self._shown[settled] = grey[settled]
        return changes

    def _was_shown(self, grey: Grey, cells: Mask) -> bool:
        rows, columns = (np.flatnonzero(cells.any(axis=axis)) for axis in (1, 0))
        inside = cells[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        area = tuple(slice(_CELL * each[0], _CELL * (each[-1] + 1)) for each in (rows, columns))
        return any(
            not (_differing(grey[area], earlier[area]) & inside).any() for earlier in self._earlier
        )


def _differing(first: Grey, second: Grey) -> Mask:
    is_other = np.maximum(first, second) - np.minimum(first, second) > _CHANGED
    rows = is_other.reshape(-1, _CELL, is_other.shape[1]).any(axis=1)
    # Four flags side by side read as one number.
    cells: Mask = np.ascontiguousarray(rows).view(np.uint32) > 0
    return cells
