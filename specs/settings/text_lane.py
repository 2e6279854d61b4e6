"""Settings for the detectors that read text."""

from pydantic import BaseModel, Field


class TextLaneSettings(BaseModel):
    reranker_model: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2", description="The cross-encoder that reranks hits."
    )
