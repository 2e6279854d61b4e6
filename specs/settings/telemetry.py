"""Settings for traces and metrics."""

from pydantic import BaseModel, Field, field_validator


class TelemetrySettings(BaseModel):
    otlp_endpoint: str | None = Field(
        None, description="Send traces here over OTLP/HTTP, such as `http://collector:4318`."
    )
    trace_share: float = Field(1, ge=0, le=1, description="Share of tasks and requests to trace.")

    @field_validator("otlp_endpoint")
    @classmethod
    def _endpoint_is_http(cls, endpoint: str | None) -> str | None:
        if endpoint is not None and not endpoint.startswith(("http://", "https://")):
            raise ValueError("write the collector's OTLP/HTTP address, such as http://HOST:4318")
        return endpoint
