"""Settings for scenes and frames."""

from pydantic import BaseModel


class VideoSettings(BaseModel):
    pass
