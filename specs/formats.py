"""The formats that Shokado reads."""

from typing import Literal, NamedTuple

Modality = Literal["image", "audio", "video", "document"]

_OFFICE = "application/vnd.openxmlformats-officedocument"
MEDIA_TYPES = {
    "jpeg": "image/jpeg",
    "png": "image/png",
    "gif": "image/gif",
    "webp": "image/webp",
    "bmp": "image/bmp",
    "heic": "image/heic",
    "tiff": "image/tiff",
    "avif": "image/avif",
    "mp3": "audio/mpeg",
    "wav": "audio/wav",
    "ogg": "audio/ogg",
    "flac": "audio/flac",
    "aac": "audio/aac",
    "m4a": "audio/mp4",
    "mp4": "video/mp4",
    "avi": "video/x-msvideo",
    "mkv": "video/x-matroska",
    "webm": "video/webm",
    "mov": "video/quicktime",
    "pdf": "application/pdf",
    "docx": f"{_OFFICE}.wordprocessingml.document",
    "xlsx": f"{_OFFICE}.spreadsheetml.sheet",
    "pptx": f"{_OFFICE}.presentationml.presentation",
    "txt": "text/plain",
    "md": "text/markdown",
    "json": "application/json",
    "csv": "text/csv",
}

# FFmpeg is always told the demuxer. Left to probe, it would accept a playlist, and a playlist
# can name other files and addresses.
DEMUXERS = {
    "mp3": "mp3", "wav": "wav", "ogg": "ogg", "flac": "flac", "aac": "aac", "m4a": "mov",
    "mp4": "mov", "mov": "mov", "avi": "avi", "mkv": "matroska", "webm": "matroska",
}  # fmt: skip


class Kind(NamedTuple):
    """What a file is. The modality follows the streams inside, not the container."""

    format: str
    modality: Modality
