"""A relay between FFmpeg and an RTSP server.

FFmpeg follows an RTSP redirect to any host, and has no option against it. The relay parses what
the server says and writes it out afresh, so FFmpeg never sees a redirect.
"""

import contextlib
import re
import socket
import ssl
import threading
from typing import BinaryIO, Self

from shokado.functions.streams.addresses import Address, source_failed

_FIRST_LINE = re.compile(rb"RTSP/\d\.\d (\d{3})( [ -~]*)?|[A-Z_]+ [!-~]+ RTSP/\d\.\d")
_HEADER = re.compile(rb"([A-Za-z][A-Za-z0-9_-]*):[ \t]*([^\x00\r\n]*)")
_MAX_LINE_BYTES = 4000
_MAX_HEADERS = 100
_MAX_BODY_BYTES = 2**20


class Relay:
    """Serves one connection. `redirect` is where the server pointed, if it did."""

    def __init__(self, address: Address, timeout_s: float) -> None:
        self.redirect: str | None = None
        try:
            self._server = socket.create_connection((address.host, address.port), timeout_s)
            if address.scheme == "rtsps":
                tls = ssl.create_default_context()
                self._server = tls.wrap_socket(self._server, server_hostname=address.host)
        except OSError as error:
            raise source_failed(error.strerror or type(error).__name__) from None
        self._server.settimeout(None)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = (
            f"rtsp://{address.login}127.0.0.1:{self._listener.getsockname()[1]}{address.path}"
        )
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for end in (self._listener, self._server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
            end.close()

    def _serve(self) -> None:
        with contextlib.suppress(OSError), self._listener.accept()[0] as ffmpeg:
            self._listener.close()
            ffmpeg.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_requests, args=(ffmpeg,), daemon=True).start()
            try:
                with self._server.makefile("rb") as replies:
                    while message := self._next_message(replies):
                        ffmpeg.sendall(message)
            finally:
                ffmpeg.shutdown(socket.SHUT_RDWR)

    def _pass_requests(self, ffmpeg: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := ffmpeg.recv(2**16):
                self._server.sendall(data)

    def _next_message(self, replies: BinaryIO) -> bytes | None:
        """None where the connection should end."""
        while (first := replies.read(1)) in (b"\r", b"\n"):
            pass
        if first == b"$":  # A media packet: channel, length, data.
            head = replies.read(3)
            return first + head + replies.read(int.from_bytes(head[1:], "big"))
        opening = _FIRST_LINE.fullmatch(first + _line(replies))
        if opening is None:
            return None
        lines, withheld = [opening[0]], {b"location": b"", b"content-length": b"0"}
        for _ in range(_MAX_HEADERS):
            if not (line := _line(replies)):
                break
            if header := _HEADER.fullmatch(line):
                if header[1].lower() in withheld:
                    withheld[header[1].lower()] = header[2].strip()
                else:
                    lines.append(line)
        if (opening[1] or b"").startswith(b"3"):
            self.redirect = withheld[b"location"].decode("utf-8", "replace")
            return None
        length = withheld[b"content-length"]
        if not length.isdigit() or int(length) > _MAX_BODY_BYTES:
            return None
        body = replies.read(int(length))
        return b"\r\n".join([*lines, b"Content-Length: %d" % len(body), b"", body])


def _line(replies: BinaryIO) -> bytes:
    return replies.readline(_MAX_LINE_BYTES).rstrip(b"\r\n")
