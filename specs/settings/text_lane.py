"""Settings for the detectors that read text."""

from pydantic import BaseModel, Field

from shokado.specs.settings.core import CommaList


class TextLaneSettings(BaseModel):
    text_detectors: CommaList = Field(
        ["keywords", "threats", "spam", "contacts"],
        description="The text lane's detectors.",
    )
    reranker_model: str = Field(
        "cross-encoder/ms-marco-MiniLM-L6-v2", description="The cross-encoder that reranks hits."
    )
