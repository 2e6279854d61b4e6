"""Settings for the review queue."""

from pydantic import BaseModel, Field


class ReviewSettings(BaseModel):
    review_claim_s: float = Field(
        300, gt=0, description="How long a reviewer holds a task without renewing the claim."
    )
    review_link_s: float = Field(
        3600, gt=0, description="How long the review panel's link to a file works without a key."
    )
