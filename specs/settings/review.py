"""Settings for the review queue."""

from pydantic import BaseModel


class ReviewSettings(BaseModel):
    pass
