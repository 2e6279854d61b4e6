"""Settings for the gateway and the services."""

from pydantic import BaseModel


class ServerSettings(BaseModel):
    pass
