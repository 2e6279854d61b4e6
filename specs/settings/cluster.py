"""Settings for Kafka, S3 and PostgreSQL. Left unset, each has its embedded store."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from shokado.specs.settings.core import CommaList


class ClusterSettings(BaseModel):
    database_url: str | None = Field(
        None,
        repr=False,
        pattern=r"^postgres(ql)?://",
        description="PostgreSQL, as `postgresql://USER:PASSWORD@HOST/DATABASE`. Unset: SQLite.",
    )
    database_connections: int = Field(
        8, gt=0, description="The most connections that one process opens to PostgreSQL."
    )
    kafka_servers: CommaList = Field(
        [], description="Kafka's brokers, as `host:port`. Unset: the database is the queue."
    )
    kafka_prefix: str = Field(
        "shokado",
        pattern=r"^[a-zA-Z0-9._-]{1,200}$",
        description="Starts the name of each topic and consumer group, such as `shokado.live`.",
    )
    kafka_partitions: int = Field(
        32, gt=0, description="Partitions of each topic: at least the most workers that may run."
    )
    kafka_options: dict[str, str | int | bool] = Field(
        {}, repr=False, description="More librdkafka properties as JSON, such as TLS and SASL."
    )
    kafka_overdue_s: float = Field(
        5, ge=0, description="How long a task waits before any idle worker may take it."
    )
    s3_bucket: str | None = Field(
        None, description="The bucket for files and shared intermediates. Unset: the data folder."
    )
    s3_prefix: str = Field("", description="Starts every key, to share a bucket: `shokado/`.")
    s3_endpoint: str | None = Field(
        None, pattern=r"^https?://", description="The address of an S3 store other than AWS."
    )
    s3_public_endpoint: str | None = Field(
        None, pattern=r"^https?://", description="That address as clients reach it, for uploads."
    )
    s3_local_bytes: int = Field(
        10 * 1024**3, gt=0, description="Disk for one machine's copies of files from S3."
    )
    upload_url_s: int = Field(
        3600, gt=0, le=7 * 24 * 3600, description="How long a presigned upload address works."
    )

    @model_validator(mode="after")
    def _shared_stores_have_a_shared_database(self) -> Self:
        if (self.kafka_servers or self.s3_bucket) and not self.database_url:
            raise ValueError("kafka_servers and s3_bucket need database_url")
        return self
