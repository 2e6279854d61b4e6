"""Settings for the models that answer."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class ModelEntry(BaseModel):
    """What a `model` name means to `ask` and to `/v1/chat/completions`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    engine: Literal["openai", "transformers", "lmdeploy"] = "openai"
    model: str | None = Field(
        None, description="Upstream name, hub id or folder. Default: its own."
    )
    target: str
    max_tokens: int | None = Field(None, gt=0, description="Input budget for a request's media.")
    max_picture_tokens: int | None = Field(None, gt=0, description="Cap on any one picture.")
    base_url: str | None = Field(None, description="Such as https://api.openai.com/v1.")
    api_key: str | None = Field(None, repr=False)
    api_key_env: str | None = Field(None, description="The variable that holds the key.")

    @model_validator(mode="after")
    def _upstream_has_an_address(self) -> Self:
        if self.engine == "openai" and not (self.base_url or "").startswith(
            ("http://", "https://")
        ):
            raise ValueError("the openai engine needs an http or https base_url")
        return self


class EngineSettings(BaseModel):
    models: dict[str, ModelEntry] = Field(
        {}, description="Model names, each with its engine, target and budget. JSON in a variable."
    )
    default_model: str | None = Field(None, description="Default: the profile's local model.")
    lmdeploy_session_len: int = Field(32_000, gt=0, description="Longest prompt plus answer.")
    lmdeploy_cache_max_entry_count: float = Field(
        0.4, gt=0, lt=1, description="Share of free GPU memory for the KV cache."
    )
    lmdeploy_tp: int = Field(1, gt=0, description="GPUs that share the model.")
    lmdeploy_quant_policy: int = Field(4, description="Bits of the KV cache: 4, 8, or 0 for 16.")
