"""Settings for live streams."""

import ipaddress

from pydantic import BaseModel, Field, field_validator

from shokado.specs.settings.core import CommaList


class StreamSettings(BaseModel):
    stream_hosts: CommaList = Field(
        [], description="Where live sources may be: `host`, `host:port` or a network as CIDR."
    )
    max_streams: int = Field(32, ge=0, description="Live streams on one gateway.")
    max_streams_per_key: int | None = Field(None, gt=0, description="Live streams for one key.")
    stream_max_side_px: int = Field(960, gt=0, description="A live frame's long side.")
    stream_queue_frames: int = Field(
        2, gt=0, description="Frames of one stream that wait for a model before the oldest goes."
    )
    stream_stall_s: float = Field(20, gt=0, description="Time with no frame before reconnecting.")
    stream_give_up_s: float = Field(300, gt=0, description="Time with no frame before ending.")
    stream_history_bytes: int = Field(
        4 * 2**20, gt=0, description="Events of one stream kept for listeners who come back."
    )

    @field_validator("stream_hosts")
    @classmethod
    def _hosts_are_not_urls(cls, hosts: list[str]) -> list[str]:
        for host in hosts:
            if "/" in host:
                ipaddress.ip_network(host, strict=False)
        return hosts
