"""Settings for learning from review, and rollouts."""

from pydantic import BaseModel, Field


class LearningSettings(BaseModel):
    prototype_examples: int = Field(
        5, ge=4, description="Examples from which a category is recognised by likeness."
    )
    prototype_text_embedder: str = Field(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        description="Compares a text with the examples.",
    )
    rollout_sticky_key: str = Field(
        "user_id", description="The key of `context` that keeps a caller in one arm of a rollout."
    )
    rollout_load_s: float = Field(
        1800, gt=0, description="Seconds for every replica to load a version, or the rollout fails."
    )
    rollout_unload_s: float = Field(
        30, gt=0, description="Seconds without a call after which a replaced model is freed."
    )
