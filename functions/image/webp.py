"""A lossy WebP is one VP8 frame. FFmpeg decodes that faster than libwebp, and shrinks its planes
before it converts them to RGB."""

from PIL import Image

from shokado.specs.sizing import Size

_FIRST_CHUNK = 12


def shrunk(data: bytes, stored: Size, size: Size) -> Image.Image | None:
    """An opaque still at `size`. None leaves it to libwebp: lossless, damaged or hardly shrunk."""
    import av

    # Colour is stored at half size, and libwebp enlarges it better.
    if stored[0] < 2 * size[0] or stored[1] < 2 * size[1] or not (packet := _vp8_chunk(data)):
        return None
    decoder = av.CodecContext.create("vp8", "r")
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str((stored[0] + 64) * (stored[1] + 64))}
    try:
        [frame] = decoder.decode(av.Packet(packet))
    except (av.FFmpegError, ValueError):
        return None
    if frame.is_corrupt or (frame.width, frame.height) != stored:
        return None
    planes = frame.reformat(*size, "yuv444p", interpolation="LANCZOS", threads=1)
    return Image.fromarray(planes.to_ndarray(format="rgb24", src_color_range="MPEG", threads=1))


def _vp8_chunk(data: bytes) -> bytes | None:
    at = _FIRST_CHUNK
    while len(header := data[at : at + 8]) == 8 and header[:4] != b"ALPH":
        end = at + 8 + int.from_bytes(header[4:], "little")
        if header[:4] == b"VP8 ":
            return data[at + 8 : end] if end <= len(data) else None
        at = end + end % 2
    return None
