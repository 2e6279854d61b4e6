"""Files just past each default limit, made cheaply."""

import io
import struct
import zipfile
import zlib
from fractions import Fraction

import av
import pymupdf
from PIL import Image

from tests.support.office import word_file
from tests.support.samples import saved
from tests.support.speech import encoded, noise

HOUR_S = 3600


def blank_png(width, height):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((1 + (width + 7) // 8) * height), 1)
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def jpeg_that_claims(width, height):
    data = saved(Image.new("RGB", (64, 64)))
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def slow_wav(seconds, rate=100):
    size = seconds * rate
    layout = struct.pack("<IHHIIHH", 16, 1, 1, rate, rate, 1, 8)
    body = b"WAVEfmt " + layout + b"data" + struct.pack("<I", size) + b"\x80" * size
    return b"RIFF" + struct.pack("<I", len(body)) + body


def bare_stream(seconds, muxer="mp3", codec="libmp3lame"):
    """An MP3 or AAC stream, which states its length nowhere."""
    with av.open(io.BytesIO(encoded(noise(20, 0.1), muxer, codec, 8000))) as piece:
        packets = [packet for packet in piece.demux() if packet.size]
        piece_s = sum(packet.duration * packet.time_base for packet in packets)
        return b"".join(map(bytes, packets)) * round(seconds / piece_s)


def still_video(seconds, fps=Fraction(1, 60), muxer="mp4", options=None):
    """One keyframe, shown again and again."""
    out = io.BytesIO()
    with av.open(out, "w", format=muxer, options=options or {}) as container:
        stream = container.add_stream("mpeg4", rate=25, width=16, height=16)
        picture = av.VideoFrame.from_image(Image.new("RGB", (16, 16), "navy"))
        key = bytes([*stream.encode(picture), *stream.encode()][0])
        for number in range(int(seconds * fps)):
            packet = av.Packet(key)
            packet.stream, packet.time_base = stream, 1 / Fraction(fps)
            packet.pts, packet.dts, packet.duration, packet.is_keyframe = number, number, 1, True
            container.mux(packet)
    return out.getvalue()


def long_pdf(pages):
    """Each page has a line of text."""
    first = 5
    kids = " ".join(f"{first + number} 0 R" for number in range(pages))
    drawn = "BT /F 12 Tf 72 500 Td (The rent is due on the first day of each month.) Tj ET"
    page = "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 3 0 R/Resources 4 0 R>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]>>",
        f"<</Length {len(drawn)}>>stream\n{drawn}\nendstream",
        "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>",
        *[page] * pages,
    ]
    body = "".join(f"{number} 0 obj\n{one}\nendobj\n" for number, one in enumerate(objects, 1))
    # MuPDF writes the index.
    return pymupdf.open(stream=f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>".encode()).tobytes()


def word_file_that_unzips_to(size):
    """By its list of contents, which is as far as a reader may go."""
    out = io.BytesIO(word_file("<w:p/>"))
    with zipfile.ZipFile(out, "a") as archive:
        archive.writestr("word/media/image1.png", b"")
        archive.getinfo("word/media/image1.png").file_size = size
    return out.getvalue()


def nested_word_file(levels):
    return word_file("<w:sdt>" * levels + "</w:sdt>" * levels)


# By name: how to make it, the refusal's code, and the setting that its remedy names.
PAST_THE_LIMITS = {
    "PNG of 251 megapixels": (lambda: blank_png(15_850, 15_850), "too_many_pixels", "max_pixels"),
    "JPEG of 4 gigapixels": (
        lambda: jpeg_that_claims(65_000, 65_000), "too_many_pixels", "max_pixels",
    ),
    "WAV of 13 hours": (lambda: slow_wav(13 * HOUR_S), "too_long", "max_duration_s"),
    "MP3 of 13 hours": (lambda: bare_stream(13 * HOUR_S), "too_long", "max_duration_s"),
    "MP4 of 13 hours": (lambda: still_video(13 * HOUR_S), "too_long", "max_duration_s"),
    "MKV of 13 hours with no stated length": (
        lambda: still_video(13 * HOUR_S, muxer="matroska", options={"live": "1"}),
        "too_long", "max_duration_s",
    ),
    "PDF of 10,001 pages": (lambda: long_pdf(10_001), "too_many_pages", "max_pages"),
    "DOCX of 2 GiB unzipped": (
        lambda: word_file_that_unzips_to(2**31), "too_large", "max_unzipped_bytes",
    ),
    "DOCX of 201 levels": (lambda: nested_word_file(199), "too_deep", "max_nesting"),
    "JSON of 201 levels": (lambda: b"[" * 201 + b"]" * 201, "too_deep", "max_nesting"),
}  # fmt: skip
