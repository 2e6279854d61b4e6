"""An upload that goes straight to the server's S3 bucket."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class UploadRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str = ""
    size: int = Field(gt=0, strict=True, description="In bytes.")
    sha256: str = Field(pattern=r"^[0-9a-fA-F]{64}$", description="Of the content, in hex.")


class UploadTicket(BaseModel):
    upload_id: str
    url: str = Field(description="Send the file here, without the API key.")
    method: Literal["PUT"] = "PUT"
    headers: dict[str, str] = Field(description="Send these with it.")
    expires_at: datetime
