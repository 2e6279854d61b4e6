"""Settings for Kafka, S3 and PostgreSQL."""

from pydantic import BaseModel


class ClusterSettings(BaseModel):
    pass
