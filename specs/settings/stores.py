"""Settings for tasks and where they are kept."""

from pydantic import BaseModel


class StoreSettings(BaseModel):
    pass
