"""From what a media part says to the file that it means."""

import io
import re
import wave
from collections.abc import Callable
from urllib.parse import urlsplit

import httpx

from shokado.functions.intake.fetch import from_base64, from_url, may_fetch
from shokado.functions.stores.media import Media
from shokado.functions.stores.spool import store_bytes
from shokado.functions.verbs.conversation.apis import Source
from shokado.functions.verbs.conversation.body import Body

# A stored file and its name, by its id.
FindFile = Callable[[str], tuple[Media, str]]
OWN_FILE_ID = re.compile(r"file_[0-9a-f]{32}")
_VENDOR_FILE_ID = re.compile(r"(file[-_]|files/|assistant-)[\w-]+")
_GOOGLE_FILES = "generativelanguage.googleapis.com"


def load(source: Source, body: Body, find_file: FindFile) -> tuple[Media, str]:
    value = body.text(source.value)
    if source.form == "file_id":
        return find_file(value)
    if source.form == "text":
        return store_bytes(value.encode()), ""
    is_url = source.form == "url" or value[:5].lower() == "data:"
    media = from_url(value) if is_url else from_base64(value)
    return _as_wav(media, source.sample_rate) if source.sample_rate else media, ""


def _as_wav(samples: Media, rate: int) -> Media:
    with wave.open(file := io.BytesIO(), "wb") as out:
        out.setparams((1, 2, rate, 0, "NONE", ""))
        out.writeframes(samples.read())
    return store_bytes(file.getvalue())


def is_foreign(source: Source, body: Body, upstream_host: str, pass_urls: bool) -> bool:
    """Whether it names a file that the upstream holds, or may fetch."""
    if source.form not in ("url", "file_id") or body.opening(source.value)[:5].lower() == "data:":
        return False
    value = body.text(source.value)
    if _VENDOR_FILE_ID.fullmatch(value) and (source.form == "file_id" or source.slot == "any"):
        return not OWN_FILE_ID.fullmatch(value)
    try:
        url = urlsplit(value)
    except ValueError:
        return False
    if source.form == "file_id" or url.scheme in ("", "file"):
        return False
    is_gemini_upload = source.slot == "any" and url.netloc in (upstream_host, _GOOGLE_FILES)
    is_gemini_upload &= bool(re.fullmatch(r"/v1\w*/files/[\w-]+", url.path))
    return is_gemini_upload or (pass_urls and not _may_fetch(value))


def _may_fetch(url: str) -> bool:
    try:
        return may_fetch(httpx.URL(url))
    except (httpx.InvalidURL, UnicodeError):
        return False
