"""The pictures that a file offers to a prompt, before any budget applies."""

from dataclasses import dataclass, field

from shokado.functions.image import animation
from shokado.functions.image.header import Frame, refusing_damage
from shokado.functions.image.reader import Reader
from shokado.specs.options import Options
from shokado.specs.results import Degradation, SourceFacts


@dataclass(frozen=True)
class Contents:
    source: SourceFacts
    frames: list[Frame]
    moments: list[animation.Moment] = field(default_factory=list)

    def choose(self, count: int) -> list[Frame]:
        """The first pages, or the frames that differ most."""
        if self.moments:
            return [moment.frame for moment in animation.most_distinct(self.moments, count)]
        return self.frames[:count]


def read_contents(reader: Reader, options: Options) -> Contents:
    frames = reader.header.frames
    width, height = frames[0].size
    if reader.header.kind != "animation":
        pages = len(frames) if reader.header.kind == "pages" else None
        return Contents(SourceFacts(width=width, height=height, pages=pages), frames)
    with refusing_damage(reader.format):
        every = animation.scan(reader)
    moments = animation.sample(every, options)
    if len(moments) < len(every):
        detail = f"{len(moments)} of the animation's {len(every)} frames stand for it."
        reader.degradations.append(Degradation(code="frames_sampled", detail=detail, kind="note"))
    source = SourceFacts(width=width, height=height, duration_s=every[-1].end_s)
    return Contents(source, [moment.frame for moment in moments], moments)
