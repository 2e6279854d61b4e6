"""The stored form of a fusion model. `functions/moderation/fusion.py` applies it."""

from typing import Literal

from pydantic import BaseModel, Field, NonNegativeFloat


class Logistic(BaseModel):
    bias: float
    weights: dict[str, NonNegativeFloat] = Field(description="By detector.")


class Fusion(BaseModel):
    format: Literal[1] = 1
    version: int = Field(0, description="The model version that it was fitted for.")
    examples: int = 0
    overall: Logistic | None = Field(None, description="That the content is in any category.")
    categories: dict[str, Logistic] = Field({}, description="Those with labels enough.")

    @property
    def label(self) -> str:
        return f"{'logistic' if self.overall else 'highest'}@{self.version}"
