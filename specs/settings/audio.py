"""Settings for sound and speech."""

from pydantic import BaseModel


class AudioSettings(BaseModel):
    pass
