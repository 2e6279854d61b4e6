"""The verbs over HTTP, with the same result types as in-process."""

from shokado.client.asynchronous import AsyncClient
from shokado.client.calls import FileId
from shokado.client.synchronous import Client

__all__ = ["AsyncClient", "Client", "FileId"]
