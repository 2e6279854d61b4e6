"""A transcript, with times in the original recording."""

from pydantic import BaseModel


class Segment(BaseModel):
    start_s: float
    end_s: float
    text: str


class Transcript(BaseModel):
    segments: list[Segment] = []
    language: str | None = None
    duration_s: float = 0.0
    model: str = ""

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)
