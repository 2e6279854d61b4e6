"""Settings for moderation."""

from pydantic import BaseModel


class ModerationSettings(BaseModel):
    pass
