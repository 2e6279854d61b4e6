"""Settings for traces and metrics."""

from pydantic import BaseModel


class TelemetrySettings(BaseModel):
    pass
