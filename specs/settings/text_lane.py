"""Settings for the detectors that read text."""

from pydantic import BaseModel


class TextLaneSettings(BaseModel):
    pass
