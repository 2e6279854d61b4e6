"""Sending a request to its upstream, and the answer back as it arrives."""

import asyncio
import functools
import urllib.request
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TypeVar
from urllib.parse import unquote_plus, urlsplit

import aiohttp
import httpx
from fastapi import Request, Response
from starlette.types import Receive, Scope, Send
from yarl import URL

from shokado.bentos.api.access import KEY_HEADERS, is_shokado_key
from shokado.bentos.api.proxy.events import whole_or_failed
from shokado.bentos.api.proxy.routing import Upstream, family_of
from shokado.bentos.api.vendors import Vendor
from shokado.bentos.api.work import unless_caller_leaves
from shokado.functions.models.engines import failures
from shokado.functions.models.engines.upstream import CONNECT_TIMEOUT_S, api_key
from shokado.functions.verbs.conversation.apis import Api
from shokado.functions.verbs.conversation.body import Chunk

_C = TypeVar("_C", bound=Chunk)
# Under uvicorn's 5 s, since a POST on a connection that its server has just closed would fail.
KEEP_ALIVE_S = 4
_OF_ONE_HOP = {
    "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "te", "trailer",
    "transfer-encoding", "upgrade", "content-length",
}  # fmt: skip
# Cookies and the caller's address are this host's business. Compression would hold events back.
_NOT_SENT_ON = _OF_ONE_HOP | {
    "host", "expect", "cookie", "accept-encoding", "forwarded", "x-real-ip", "x-forwarded-for",
    "x-forwarded-host", "x-forwarded-proto", "x-shokado-key",
}  # fmt: skip
# A client that followed `location` would take its keys elsewhere.
_NOT_SENT_BACK = _OF_ONE_HOP | {
    "content-encoding", "date", "server", "set-cookie", "location", "alt-svc",
    "strict-transport-security",
}  # fmt: skip


async def forward(
    request: Request,
    upstream: Upstream,
    vendor: Vendor,
    path: str,
    chunks: Sequence[Chunk],
    api: Api | None = None,
) -> "Relayed":
    key, size = api_key(upstream.entry), sum(map(len, chunks))
    headers = _headers(request, has_own_key=bool(key))
    headers |= _key_headers(vendor, upstream, key) if key else {}
    headers |= {"content-length": str(size)} if size else {}
    if api:
        if "json" not in headers.get("content-type", ""):
            headers["content-type"] = "application/json"
        for name, value in api.headers.items():
            theirs = [one.strip() for one in headers.get(name, "").split(",") if one.strip()]
            headers[name] = ",".join(dict.fromkeys([*theirs, value]))
    url = upstream.url(vendor, path)
    sending = _session().request(
        request.method,
        URL(url + _query(request, has_own_key=bool(key)), encoded=True),
        headers=headers,
        data=_each(chunks) if size else None,
        allow_redirects=False,
        proxy=_outbound_proxy(*urlsplit(url)[:2]),
    )
    try:
        reply = await unless_caller_leaves(request, asyncio.ensure_future(sending))
    except (aiohttp.ClientError, TimeoutError) as error:
        raise failures.unreachable(error) from error
    return Relayed(reply, api)


async def _each(chunks: Sequence[_C]) -> AsyncIterator[_C]:
    for chunk in chunks:
        yield chunk


def _headers(request: Request, has_own_key: bool) -> dict[str, str]:
    headers = {"accept-encoding": "identity"}
    for name, value in request.headers.items():
        is_withheld = name in KEY_HEADERS and (has_own_key or is_shokado_key(value))
        if name not in _NOT_SENT_ON and not is_withheld:
            # aiohttp writes UTF-8, and Starlette has read the bytes as Latin-1.
            text = value.encode("latin-1").decode("utf-8", "replace")
            headers[name] = f"{headers[name]},{text}" if name in headers else text
    return headers


def _key_headers(vendor: Vendor, upstream: Upstream, key: str) -> dict[str, str]:
    if vendor == "gemini":
        return {"x-goog-api-key": key}
    bearer = {"authorization": f"Bearer {key}"}
    if vendor == "openai":
        return bearer
    # vLLM serves Anthropic's API too, and looks only for a bearer token.
    is_claude = family_of(upstream.entry.model or upstream.name) == "anthropic"
    return {"x-api-key": key} | ({} if is_claude else bearer)


def _query(request: Request, has_own_key: bool) -> str:
    """Gemini also takes its key as `?key=`."""

    def is_withheld(pair: str) -> bool:
        name, _, value = map(unquote_plus, pair.partition("="))
        return name == "key" and (has_own_key or is_shokado_key(value))

    pairs = request.scope["query_string"].decode("latin-1").split("&")
    return f"?{kept}" if (kept := "&".join(p for p in pairs if not is_withheld(p))) else ""


class Relayed(Response):
    """Ends the upstream's call as soon as the caller leaves, even while the upstream is silent."""

    def __init__(self, reply: aiohttp.ClientResponse, api: Api | None) -> None:
        self._reply, self.status_code, self.background = reply, reply.status, None
        is_stream = reply.content_type == "text/event-stream"
        self._chunks: AsyncIterator[bytes] = reply.content.iter_any()
        if is_stream and api and reply.ok:
            self._chunks = whole_or_failed(self._chunks, api)
        has_length = not is_stream and "content-encoding" not in reply.headers
        dropped = _NOT_SENT_BACK - ({"content-length"} if has_length else set())
        named = ((name.lower(), value) for name, value in reply.raw_headers)
        self.raw_headers = [one for one in named if one[0].decode("latin-1") not in dropped]
        if is_stream:
            self.headers["x-accel-buffering"] = "no"

    async def error_text(self) -> str:
        """Read the whole of a failed reply, which can still be relayed afterwards."""
        return (await self.rewrite(bytes)).decode(errors="replace")

    async def rewrite(self, change: Callable[[bytes], bytes]) -> bytes:
        try:
            whole = change(await self._reply.read())
        except aiohttp.ClientError as error:
            raise failures.unreachable(error) from error
        self._chunks, self.headers["content-length"] = _each([whole]), str(len(whole))
        return whole

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def relay() -> None:
            start = {"status": self.status_code, "headers": self.raw_headers}
            await send({"type": "http.response.start", **start})
            async for chunk in self._chunks:
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
            await send({"type": "http.response.body"})

        async def caller_leaves() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        tasks = [asyncio.create_task(relay()), asyncio.create_task(caller_leaves())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
        finally:
            for task in tasks:
                task.cancel()
            self._reply.close()


@functools.cache
def _outbound_proxy(scheme: str, host: str) -> str | None:
    """aiohttp would look this up on a thread for each request, and add passwords from .netrc."""
    return None if urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(scheme)


@functools.cache
def _session() -> aiohttp.ClientSession:
    trusted = httpx.create_ssl_context()
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=KEEP_ALIVE_S, ssl=trusted),
        timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT_S),
        cookie_jar=aiohttp.DummyCookieJar(),
        skip_auto_headers=("User-Agent", "Content-Type"),
    )


async def close_connections() -> None:
    if _session.cache_info().currsize:
        await _session().close()
        _session.cache_clear()
