"""What a caller asks of a live stream, and the events that it gives."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from shokado.specs.moderation import Moderation
from shokado.specs.payloads import Picture
from shokado.specs.speech import Segment

STREAM_VERSION = 1
Status = Literal["connecting", "live", "reconnecting", "ended", "failed"]
EventType = Literal[
    "connected", "frame", "sound", "dropped", "error", "reconnecting", "missed", "ended", "failed"
]


def _from_form(value: object) -> object:
    """A form carries a list or an object as JSON text."""
    return json.loads(value) if isinstance(value, str) else value


Description = Annotated[str, Field(min_length=1, max_length=200)]


class StreamOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    source: str | None = Field(
        None,
        max_length=2048,
        repr=False,
        description="An rtsp(s), rtmp(s) or http(s) HLS address. Leave it out to push frames.",
    )
    fps: float = Field(2.0, ge=0.1, le=30, description="Frames looked at each second.")
    question: str | None = Field(None, max_length=2000, description="Asked of each new frame.")
    max_answer_tokens: int = Field(32, gt=0, le=1024)
    watch_for: Annotated[list[Description], BeforeValidator(_from_form)] = Field(
        [], max_length=32, description="Descriptions that each new frame is compared with."
    )
    moderate: bool = Field(False, description="Give a verdict on each new frame and on the sound.")
    context: Annotated[dict[str, Any] | None, BeforeValidator(_from_form)] = Field(
        None, description="For the moderation policy's rules."
    )
    transcribe: bool = Field(False, description="Give the speech as text.")
    language: str | None = Field(None, max_length=40, description="Of the speech. Default: detect.")
    include_pictures: bool = Field(False, description="Put each new frame in its event.")

    @property
    def listens(self) -> bool:
        return self.transcribe or self.moderate


class StreamCounts(BaseModel):
    """Each sampled frame is unchanged, dropped, failed, analysed, or still on its way."""

    sampled: int = 0
    unchanged: int = 0
    dropped: int = 0
    failed: int = 0
    analysed: int = 0
    flagged: int = Field(0, description="Frames and slices of sound with a verdict but `allow`.")
    sound_dropped_s: float = 0.0
    reconnects: int = 0


class StreamState(BaseModel):
    version: int = STREAM_VERSION
    stream_id: str
    status: Status
    source: str | None = Field(description="Scheme, host and port. The rest may be a secret.")
    counts: StreamCounts
    error: dict[str, Any] | None = Field(None, description="Why it failed or is reconnecting.")


class StreamList(BaseModel):
    streams: list[StreamState]


class PushedFrame(BaseModel):
    time_s: float
    outcome: Literal["queued", "unchanged", "not_sampled"]


class StreamEvent(BaseModel):
    """One server-sent event. Fields that do not apply to its type are left out."""

    id: int = 0
    type: EventType
    time_s: float | None = Field(None, description="Seconds from the stream's first frame.")
    end_s: float | None = None
    delay_s: float | None = Field(None, description="From its arrival to this event.")
    answer: str | None = None
    matches: dict[str, float] | None = Field(None, description="Cosine to each of `watch_for`.")
    moderation: Moderation | None = None
    picture: Picture | None = None
    segments: list[Segment] | None = None
    frames: int | None = Field(None, description="How many were dropped.")
    sound_s: float | None = Field(None, description="How much sound was dropped.")
    events: int | None = Field(None, description="How many this listener missed.")
    width: int | None = None
    height: int | None = None
    has_audio: bool | None = None
    decoder: str | None = None
    counts: StreamCounts | None = None
    error: dict[str, Any] | None = Field(None, description="A refusal, as RFC 9457 members.")
