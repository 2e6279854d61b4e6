"""Settings for the gateway and the services."""

import ipaddress
import math
import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, field_validator
from pydantic_settings import NoDecode

from shokado.specs.services import CALLEES
from shokado.specs.settings.core import CommaList


def _origin(url: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?/?", url):
        raise ValueError("an address is http://HOST:PORT or https://HOST:PORT, with no path")
    return url.rstrip("/")


def _split_pairs(value: object) -> object:
    if not isinstance(value, str):
        return value
    pairs = [entry.partition("=") for entry in value.split(",") if entry.strip()]
    urls = {name.strip(): url.strip() for name, _, url in pairs}
    if len(urls) < len(pairs):
        raise ValueError("name each service once, with one address for all its replicas")
    return urls


def _names_are_callees(urls: dict[str, str]) -> dict[str, str]:
    if not set(urls) <= set(CALLEES):
        raise ValueError(f"each entry is NAME=URL, and NAME is one of {', '.join(CALLEES)}")
    return urls


Origin = Annotated[str, AfterValidator(_origin)]
# "Image=http://a,Text=http://b" in a variable, a table in the file.
Addresses = Annotated[
    dict[str, Origin], NoDecode, BeforeValidator(_split_pairs), AfterValidator(_names_are_callees)
]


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
    service_urls: Addresses = Field(
        {}, description="Where a gateway or worker that runs alone finds the rest: `Image=URL,...`."
    )
    service_headers: dict[str, str] = Field(
        {}, repr=False, description="More headers for those calls, as JSON: a proxy's token."
    )
    prepare_urls: Addresses = Field(
        {}, description="Replicas with no GPU that take a service's decoding: `Video=URL,...`."
    )
    prepare_only: bool = Field(
        False, description="For such a replica: it preloads no model and takes no part in rollouts."
    )
    gateway_url: Origin | None = Field(
        None, description="Where other gateways reach this one. Default: where it listens."
    )
    service_wait_s: float = Field(
        1800, ge=0, description="How long a service may be absent before tasks spend attempts."
    )
    drain_notice_s: float = Field(
        0, ge=0, description="After SIGTERM, how long a service is not ready but still takes calls."
    )
    drain_s: float = Field(20, gt=0, description="After that, how long work in hand has to end.")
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
        [], description="What to load at start, such as `generate,transcribe,decoders`, or `all`."
    )
    decoders: int | None = Field(
        None,
        gt=0,
        description="Decoders per service, plus one for small files. Default: the cores.",
    )
    decode_timeout_s: float = Field(540, gt=0, description="Longest single decoding step.")
    decode_memory_bytes: int = Field(4 * 2**30, gt=0, description="Memory of one decoder.")

    @property
    def stop_within_s(self) -> int:
        """For the web server: past `drain_s`, so that a call that is cut short gets its 503."""
        return math.ceil(self.drain_s) + 2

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
