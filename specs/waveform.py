"""A recording's outline, for drawing."""

from pydantic import BaseModel, Field


class Waveform(BaseModel):
    duration_s: float = Field(description="Of the sound, which a video's picture may outlast.")
    peaks: list[float] = Field(description="The loudest sample, 0 to 1, of equal stretches.")
