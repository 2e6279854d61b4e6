"""What passes between a stream in the gateway and its reader, as JSON lines."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from shokado.specs.payloads import Picture, Sound


class Order(BaseModel):
    stream_id: str
    source: str = Field(repr=False)
    hosts: list[str]
    fps: float
    max_side_px: int
    stall_s: float
    listen: bool = False


class Message(BaseModel):
    # `paused`: the call has lasted long enough; the reader waits for the next one.
    type: Literal["connected", "frame", "unchanged", "sound", "dropped", "ended", "error", "paused"]
    time_s: float = Field(0.0, description="From the first frame of this connection.")
    arrived_at: float = Field(0.0, description="Unix time.")
    picture: Picture | None = None
    sound: Sound | None = None
    details: dict[str, Any] = {}

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True)
