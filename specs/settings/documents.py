"""Settings for reading pages."""

from pydantic import BaseModel


class DocumentSettings(BaseModel):
    pass
