"""Settings for search and its models."""

from pydantic import BaseModel


class SearchSettings(BaseModel):
    pass
