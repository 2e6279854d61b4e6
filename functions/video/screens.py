"""The text of a screen recording or of slides: each line, where and while it is on the screen."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from av import VideoFrame

from shokado.functions.image.small_text import Cutout, Surface, Text, amount, with_rare_marked
from shokado.functions.image.text_lines import TextLine, find_text_lines
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import progress, step
from shokado.functions.stores.cache import cached
from shokado.functions.stores.media import Media
from shokado.functions.video.changes import Change, cells_of, find_changes, frames_to_compare
from shokado.functions.video.pixels import Painter
from shokado.functions.video.reader import Reader, reading
from shokado.functions.video.shots import Moment
from shokado.functions.video.survey import MAX_RAW_PIXELS, Survey
from shokado.specs.payloads import Picture

# A video less flat than the first is a camera's. Up to the second it must also begin with text.
_MIN_FLATNESS, _PLAINLY_FLAT = 0.45, 0.8
# In type sizes: a few sentences.
_MIN_TEXT = 60
# Pixels searched for text in new screens, and again in small changes. Half of them are spent
# evenly over the video's length, so that a busy start does not leave its end unread.
_MAX_SEARCHED_PIXELS = 50_000_000
# Around a change, so that a changed word comes with its line.
_BESIDE_PX, _ABOVE_PX = 400, 40
# A place that changes more often than this holds a clock, a counter or a caption, not news.
_MAX_RARE_CHANGES = 6
# In type sizes. More new text than the second is a new screen, however little of it changed.
_MAX_CLOCK_LENGTH, _MAX_NEWS_LENGTH = 8, 200


@dataclass
class Showing:
    """Lines that came onto the screen together."""

    surface: Surface
    lines: list[TextLine]
    is_screen: bool
    # The frame by which each line was gone.
    gone: dict[TextLine, int] = field(default_factory=dict)

    def shows(self, line: TextLine, frames: Sequence[int]) -> bool:
        return any(self.surface.index <= n < self.gone.get(line, math.inf) for n in frames)


@dataclass(frozen=True)
class Screens:
    showings: list[Showing]
    # Every stretch was compared, and every change searched for text.
    is_whole: bool

    @property
    def text(self) -> Text:
        return {each.surface: each.lines for each in self.showings if each.lines}

    def moments(self, survey: Survey) -> list[Moment]:
        """The survey's, then the screens whose other words made no difference to a thumbnail."""
        screens = [each.surface for each in self.showings if each.is_screen]
        ends = [*(screen.index for screen in screens[1:]), len(survey.index)]
        end_s, more = survey.start_s + survey.length_s, []
        for screen, end in zip(screens, ends, strict=True):
            if screen in self.text and not any(
                screen.index <= m.frame < end for m in survey.moments
            ):
                until_s = float(survey.index.times_s[end]) if end < len(survey.index) else end_s
                more.append(Moment(screen.index, screen.time_s or 0.0, until_s, is_main=False))
        return [*survey.moments, *more]


def find_screens(media: Media, format: str, survey: Survey, runners: Runners) -> Screens | None:
    """None for footage, which is told by the survey alone and so costs nothing more."""
    if survey.flatness < _MIN_FLATNESS:
        return None
    key = ("video-screens/1", media.digest(), survey.display, survey.start_s, survey.length_s)
    screens = cached(key, lambda: runners.decode("Video", read_screens, media, format, survey))
    return screens if screens.text else None


def read_screens(media: Media, format: str, survey: Survey) -> Screens:
    with step("find_text"), reading(media, format, survey.index) as reader:
        finder, span = _Finder(survey), survey.span
        if survey.flatness < _PLAINLY_FLAT and not _has_text(reader, survey, finder.paint):
            return Screens([], is_whole=True)
        numbers, is_all = frames_to_compare(
            survey.index, span, reader.stream.width * reader.stream.height
        )
        for changes, frame in find_changes(reader, survey.display, numbers):
            finder.add(changes, frame)
            progress("Finding text on the screen", changes[0].frame - span.start, len(span))
        return Screens(finder.showings(), is_all and finder.is_whole)


def _has_text(reader: Reader, survey: Survey, paint: Painter) -> bool:
    size = survey.display.width, survey.display.height
    frames = reader.frames([moment.frame for moment in survey.moments[:2]])
    found = ({Surface(n, size): find_text_lines(paint.grey(frame))} for n, frame in frames)
    return any(amount(text) >= _MIN_TEXT for text in found)


class _Finder:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._size = survey, (survey.display.width, survey.display.height)
        self.paint = Painter(survey.display, *self._size)
        self.is_whole = True
        self._showings: list[Showing] = []
        self._on_screen: list[tuple[Showing, TextLine]] = []
        self._searched = {True: 0, False: 0}
        self._times_changed: np.typing.NDArray[np.int64] | None = None

    def add(self, changes: list[Change], frame: VideoFrame) -> None:
        first = changes[0]
        surface = Surface(first.frame, self._size, time_s=max(first.time_s, self._survey.start_s))
        showing, picture = Showing(surface, [], first.is_screen), None
        for change in changes:
            if self._times_changed is None:
                self._times_changed = np.zeros(change.cells.shape, np.int64)
            self._times_changed += change.cells & (not change.is_screen)
            lines = []
            if not change.is_repeat and (area := self._area_to_search(change)):
                picture = picture or self.paint(frame).pil()
                found = find_text_lines(region := picture.crop(area))
                found = with_rare_marked(region, found)
                moved = (line.moved(x=area[0], y=area[1]) for line in found)
                lines = _with_their_rows(list(moved), change)
            self._retire(change, lines)
            showing.lines += [line for line in lines if line not in showing.lines]
        self._on_screen += [(showing, line) for line in showing.lines]
        if showing.lines or showing.is_screen:
            self._showings.append(showing)

    def showings(self) -> list[Showing]:
        for showing in self._showings:
            showing.is_screen |= amount({showing.surface: showing.lines}) > _MAX_NEWS_LENGTH
            if not showing.is_screen:
                self._mark_news(showing)
        return self._showings

    def _mark_news(self, showing: Showing) -> None:
        assert self._times_changed is not None
        lines = []
        for line in showing.lines:
            if self._times_changed[cells_of(line.rect)].max(initial=0) <= _MAX_RARE_CHANGES:
                lines.append(dataclasses.replace(line, is_rare=True))
                if line in showing.gone:
                    showing.gone[lines[-1]] = showing.gone.pop(line)
            elif line.length > _MAX_CLOCK_LENGTH:
                lines.append(line)
        showing.lines = lines if any(line.is_sure for line in lines) else []

    def _area_to_search(self, change: Change) -> tuple[int, int, int, int] | None:
        left, top, right, bottom = map(int, change.rect)
        left, right = max(0, left - _BESIDE_PX), min(self._size[0], right + _BESIDE_PX)
        top, bottom = max(0, top - _ABOVE_PX), min(self._size[1], bottom + _ABOVE_PX)
        assert self._times_changed is not None
        if not change.is_screen and self._times_changed[change.cells].min() > 4 * _MAX_RARE_CHANGES:
            return None
        elapsed = (change.time_s - self._survey.start_s) / max(self._survey.length_s, 1e-6)
        if self._searched[change.is_screen] > _MAX_SEARCHED_PIXELS * (1 + elapsed) / 2:
            self.is_whole = False
            return None
        self._searched[change.is_screen] += (right - left) * (bottom - top)
        return left, top, right, bottom

    def _retire(self, change: Change, new: list[TextLine]) -> None:
        """Notes which lines the change took away. A line that was only typed on is sent once."""
        staying = []
        for showing, line in self._on_screen:
            touched = np.asarray(change.cells[cells_of(line.rect)].any(axis=0))
            if not touched[:-2].any() and not showing.is_screen and _is_extended(line, new):
                showing.lines.remove(line)
            elif touched.any():
                showing.gone[line] = change.frame
            else:
                staying.append((showing, line))
        self._on_screen = staying


def _with_their_rows(lines: list[TextLine], change: Change) -> list[TextLine]:
    """The lines that changed, and after a small change those beside them, such as a label."""
    changed = [line for line in lines if change.cells[cells_of(line.rect)].any()]
    if change.is_screen:
        return changed
    middles = [(line.rect[1] + line.rect[3]) / 2 for line in changed]
    return [x for x in lines if any(x.rect[1] <= middle <= x.rect[3] for middle in middles)]


def _is_extended(line: TextLine, new: list[TextLine]) -> bool:
    left, top, right, bottom = line.rect
    return any(
        other.rect[1] <= (top + bottom) / 2 <= other.rect[3]
        and other.rect[0] <= left + line.size_px
        and right - line.size_px <= other.rect[2]
        for other in new
    )


def draw_cutouts(
    media: Media, format: str, survey: Survey, cutouts: list[Cutout]
) -> dict[Cutout, Picture]:
    paint = Painter(survey.display, survey.display.width, survey.display.height)
    drawn: dict[Cutout, Picture] = {}
    is_many = sum(math.prod(cutout.size) for cutout in cutouts) > MAX_RAW_PIXELS
    with step("decode"), reading(media, format, survey.index) as reader:
        for number, frame in reader.frames(cutout.surface.index for cutout in cutouts):
            whole = paint(frame)
            own = [cutout for cutout in cutouts if cutout.surface.index == number]
            drawn |= {c: c.of(whole).packed() if is_many else c.of(whole) for c in own}
    return drawn
