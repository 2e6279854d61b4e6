"""Settings for live streams."""

from pydantic import BaseModel


class StreamSettings(BaseModel):
    pass
