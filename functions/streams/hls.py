"""HLS, fetched here and not by FFmpeg, so that every address it names meets the allow-list."""

import itertools
import ssl
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import httpx
import m3u8

from shokado.functions.streams.addresses import MAX_REDIRECTS, allowed_address, source_failed
from shokado.specs.refusals import Refusal

_MAX_PLAYLIST_BYTES = 4 * 2**20
_MAX_SEGMENT_BYTES = 128 * 2**20
_MAX_GAP_S = 86_400
_POLL_RANGE_S = (0.1, 1.0)
_TS_SYNC_BYTE = b"\x47"


@dataclass(frozen=True)
class _Segment:
    # Segments of one run join into one stream of bytes.
    run: int
    header: bytes
    data: bytes


class Joined:
    """A run of segments, as a file that FFmpeg reads once from front to back."""

    def __init__(self, segments: Iterator[_Segment]) -> None:
        first = next(segments)
        self._segments, self._left = segments, memoryview(first.header + first.data)
        self.demuxer = "mpegts" if self._left[:1] == _TS_SYNC_BYTE else "mov"
        self.refusal: Refusal | None = None

    def read(self, size: int) -> bytes:
        try:
            while not self._left and (segment := next(self._segments, None)):
                self._left = memoryview(segment.data)
        except Refusal as refusal:  # It cannot be raised through FFmpeg.
            self.refusal = refusal
        piece, self._left = self._left[:size], self._left[size:]
        return bytes(piece)


class Playlist:
    def __init__(self, url: str, hosts: Sequence[str], side_px: int, timeout_s: float) -> None:
        self._url, self._hosts, self._side_px = url, hosts, side_px
        self._http = httpx.Client(
            timeout=timeout_s, trust_env=False, verify=ssl.create_default_context()
        )
        # Of segments that could not be fetched, or not in time. The reader resets it.
        self.missed_s = 0.0

    def runs(self) -> Iterator[Joined]:
        """Ends when the playlist says that it has ended."""
        with self._http:
            for _, segments in itertools.groupby(self._segments(), lambda segment: segment.run):
                joined = Joined(segments)
                yield joined
                if joined.refusal:
                    raise joined.refusal

    def _segments(self) -> Iterator[_Segment]:
        url, playlist = self._media_playlist()
        wanted, run, section, header = None, 0, None, b""
        while True:
            first = playlist.media_sequence or 0
            newest = first + len(playlist.segments) - 1
            if wanted is None or newest < wanted - 1 - len(playlist.segments):
                # The first look, or the source has started again and counts from the beginning.
                wanted, run = first if playlist.is_endlist else max(first, newest), run + 1
            elif wanted < first:
                self._miss((first - wanted) * (playlist.target_duration or 1))
                run += 1
            for number, (segment, part) in enumerate(_with_ranges(playlist.segments), first):
                if number < wanted:
                    continue
                _check_is_clear(segment)
                init = segment.init_section
                if (named := init and (init.uri, init.byterange)) != section:
                    section, run = named, run + 1
                    header = self._get(url, init.uri, _range(init.byterange))[1] if init else b""
                run += bool(segment.discontinuity)
                wanted = number + 1
                if data := self._fetch(url, segment, part):
                    yield _Segment(run, header, data)
                else:
                    self._miss(segment.duration or 0)
                    run += 1
            if playlist.is_endlist:
                return
            fresh = self._read(url)[1]
            if (fresh.media_sequence or 0) + len(fresh.segments) <= wanted and not fresh.is_endlist:
                least, most = _POLL_RANGE_S
                time.sleep(max(least, min(8 * most, playlist.target_duration or 1) / 8))
            playlist = fresh

    def _miss(self, seconds: float) -> None:
        """A playlist may state any number, even a negative one or `nan`."""
        self.missed_s += min(seconds, _MAX_GAP_S) if seconds > 0 else 0

    def _fetch(self, url: str, segment: Any, part: range | None) -> bytes:
        """Empty for a segment that cannot be had. The stream goes on without it."""
        try:
            return b"" if segment.gap_tag else self._get(url, segment.uri, part)[1]
        except Refusal as refusal:
            if not refusal.retryable:
                raise
            return b""

    def _media_playlist(self) -> tuple[str, Any]:
        url, playlist = self._read(self._url)
        if not playlist.playlists:
            return url, playlist

        def cost(variant: Any) -> tuple[bool, int, int]:
            """Least for the smallest rendition that fills a frame, else for the largest."""
            side = max(variant.stream_info.resolution or (0,))
            bandwidth = variant.stream_info.bandwidth or 0
            return side < self._side_px, abs(side - self._side_px), -bandwidth

        return self._read(url, min(playlist.playlists, key=cost).uri)

    def _read(self, base: str, reference: str = "") -> tuple[str, Any]:
        url, data = self._get(base, reference, most_bytes=_MAX_PLAYLIST_BYTES)
        text = data.decode("utf-8-sig", "replace").lstrip()
        try:
            if text.startswith("#EXTM3U"):
                return url, m3u8.loads(text)
        except (ValueError, LookupError, TypeError, OverflowError, AttributeError):
            pass
        raise Refusal(
            "unsupported_format",
            "The address does not give an HLS playlist.",
            "Give the address of an .m3u8 playlist, or send a file to /v1/tasks.",
        )

    def _get(
        self,
        url: str,
        reference: str,
        part: range | None = None,
        most_bytes: int = _MAX_SEGMENT_BYTES,
    ) -> tuple[str, bytes]:
        """The address after redirects, and its content."""
        headers = {"Accept-Encoding": "identity"}
        if part:
            headers["Range"] = f"bytes={part.start}-{part.stop - 1}"
        try:
            for _ in range(MAX_REDIRECTS + 1):
                url = allowed_address(urljoin(url, reference), self._hosts, ("http", "https")).url
                with self._http.stream("GET", url, headers=headers) as response:
                    if response.has_redirect_location:
                        reference = response.headers["location"]
                        continue
                    if not response.is_success:
                        raise source_failed(f"it answered HTTP {response.status_code}")
                    data = _body(response, most_bytes)
                    is_whole = response.status_code != httpx.codes.PARTIAL_CONTENT
                    return url, data[part.start : part.stop] if part and is_whole else data
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise source_failed(type(error).__name__) from None
        raise source_failed("it redirects too many times")


def _body(response: httpx.Response, most_bytes: int) -> bytes:
    data = bytearray()
    for chunk in response.iter_bytes():
        data += chunk
        if len(data) > most_bytes:
            raise Refusal(
                "too_large",
                f"A playlist or a segment has more than {most_bytes:,} bytes.",
                "Give an HLS playlist with shorter segments.",
            )
    return bytes(data)


def _range(byterange: str | None, follows: int = 0) -> range | None:
    """`length@start`. With no start it follows the one before."""
    length, _, start = (byterange or "").partition("@")
    if not length.isdecimal():
        return None
    first = int(start) if start.isdecimal() else follows
    return range(first, first + int(length))


def _with_ranges(segments: Sequence[Any]) -> Iterator[tuple[Any, range | None]]:
    part = None
    for segment in segments:
        part = _range(segment.byterange, part.stop if part else 0)
        # A low-latency playlist lists the parts of a segment that is not whole yet.
        if segment.uri:
            yield segment, part


def _check_is_clear(segment: Any) -> None:
    if segment.key is not None and segment.key.method != "NONE":
        raise Refusal(
            "encrypted", "The HLS segments are encrypted.", "Give a rendition that has no key."
        )
