"""Settings for the models that answer."""

from pydantic import BaseModel


class EngineSettings(BaseModel):
    pass
