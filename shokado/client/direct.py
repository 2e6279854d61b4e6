"""An upload that goes straight to the server's bucket, and not through its gateway."""

import hashlib
import io
import itertools
import time
from pathlib import Path
from typing import IO, Any

import httpx

from shokado.client import calls, transport
from shokado.client.calls import Call, FileId, Source
from shokado.specs.refusals import Refusal, not_a_source, unreadable_path
from shokado.specs.uploads import UploadTicket


class DirectUpload:
    """Its methods read the whole file, so the asyncio client calls them on a thread."""

    def __init__(self, source: Source) -> None:
        # A file object is read once, here.
        listed = calls.upload(source).sources
        if len(listed) != 1 or isinstance(listed[0], FileId):
            raise not_a_source(source)
        self.source: Any = listed[0]

    def ticket_call(self) -> Call[UploadTicket]:
        name = "upload" if isinstance(self.source, bytes) else Path(self.source).name
        digest, size = hashlib.sha256(), 0
        with self._open() as stream:
            while block := stream.read(2**20):
                digest.update(block)
                size += len(block)
        if not size:
            raise Refusal("empty", "The file is empty.", "Check that it was written in full.")
        return calls.start_upload(
            name.encode("utf-8", "replace").decode(), size, digest.hexdigest()
        )

    def put(self, ticket: UploadTicket, timeout: httpx.Timeout, retries: int) -> None:
        """On a connection of its own: the bucket must not see the API key."""
        for attempt in itertools.count():
            failure: httpx.Response | httpx.HTTPError
            try:
                with self._open() as stream:
                    failure = answer = httpx.put(
                        ticket.url, content=stream, headers=ticket.headers, timeout=timeout
                    )
                if answer.is_success:
                    return
                fault = f"answered {answer.status_code}"
            except httpx.HTTPError as error:
                failure, fault = error, f"cannot be reached ({type(error).__name__})"
            try:
                time.sleep(transport.pause_or_raise(failure, attempt, retries))
            except Refusal:
                remedy = "Check the server's SHOKADO_S3_PUBLIC_ENDPOINT, or leave out `direct`."
                raise Refusal("unavailable", f"The bucket {fault}.", remedy) from None

    def _open(self) -> IO[bytes]:
        if isinstance(self.source, bytes):
            return io.BytesIO(self.source)
        try:
            return Path(self.source).open("rb")
        except (OSError, ValueError) as error:
            raise unreadable_path(self.source, error) from None
