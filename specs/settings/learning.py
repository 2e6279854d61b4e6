"""Settings for learning from review, and rollouts."""

from pydantic import BaseModel


class LearningSettings(BaseModel):
    pass
