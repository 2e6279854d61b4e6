"""Settings for the gateway and the services."""

import ipaddress

from pydantic import BaseModel, Field, field_validator

from shokado.specs.settings.core import CommaList


class ServerSettings(BaseModel):
    api_keys: CommaList = Field(
        [], repr=False, description="Bearer keys: `KEY`, `KEY:review` or `KEY:admin`."
    )
    trusted_proxies: CommaList = Field(
        [], description="Addresses or networks whose `X-Forwarded-For` is believed."
    )
    rate_per_minute: int = Field(0, ge=0, description="Requests per key; 0 is no limit.")
    fetch_hosts: CommaList = Field(
        [], description="`host` or `host:port` that media URLs in chat messages may name."
    )
    service_secret: str | None = Field(
        None, repr=False, description="Inner services accept only calls that carry it."
    )
    request_timeout_s: float = Field(600, gt=0, description="Longest synchronous call.")
    max_running_requests: int = Field(32, gt=0, description="Synchronous calls worked on at once.")
    max_waiting_requests: int = Field(256, ge=0, description="Calls that wait before any is shed.")
    max_json_bytes: int = Field(256 * 2**20, gt=0, description="A JSON body, held in memory.")
    max_field_bytes: int = Field(8 * 2**20, gt=0, description="A form's text fields, together.")
    max_batch_size: int | None = Field(
        None, gt=0, description="Cap on every model's batch; 1 turns batching off."
    )
    max_batch_wait_ms: float = Field(5, ge=0, description="Longest wait for a batch to fill.")
    preload_models: CommaList = Field(
        [], description="Model calls to load at start, such as `generate,transcribe`, or `all`."
    )
    decoders: int | None = Field(
        None, gt=0, description="Decoder subprocesses per service. Default: one per core."
    )
    decode_timeout_s: float = Field(540, gt=0, description="Longest single decoding step.")
    decode_memory_bytes: int = Field(4 * 2**30, gt=0, description="Memory of one decoder.")

    @field_validator("api_keys")
    @classmethod
    def _roles_are_known(cls, keys: list[str]) -> list[str]:
        for key, colon, role in (entry.partition(":") for entry in keys):
            if not key or (colon and role not in ("review", "admin")):
                raise ValueError("each entry is KEY, KEY:review or KEY:admin")
        return keys

    @field_validator("trusted_proxies")
    @classmethod
    def _proxies_are_networks(cls, proxies: list[str]) -> list[str]:
        return [str(ipaddress.ip_network(proxy, strict=False)) for proxy in proxies]
