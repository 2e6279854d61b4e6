"""Small files of every container, written by the libraries that write real ones."""

import io
import struct
import zipfile

import av
import numpy as np
from PIL import Image


def picture(format):
    if format == "HEIF":
        import pillow_heif

        pillow_heif.register_heif_opener()
    out = io.BytesIO()
    Image.linear_gradient("L").resize((64, 48)).convert("RGB").save(out, format)
    return out.getvalue()


def recording(muxer, sound=None, video=None, frames=5, options=None):
    out = io.BytesIO()
    with av.open(out, "w", format=muxer, options=options or {}) as container:
        pictures = video and container.add_stream(video, rate=25, width=64, height=48)
        samples = sound and container.add_stream(sound, rate=48000, layout="mono")
        if video:
            pictures.pix_fmt = "yuvj420p" if video == "mjpeg" else "yuv420p"
            for shade in range(frames):
                frame = av.VideoFrame.from_image(Image.new("RGB", (64, 48), (shade * 40, 0, 0)))
                container.mux(pictures.encode(frame))
            container.mux(pictures.encode())
        if sound:
            wave = np.sin(np.arange(24000, dtype=np.float32) / 10)[None] / 2
            frame = av.AudioFrame.from_ndarray(wave, format="flt", layout="mono")
            frame.sample_rate, frame.pts = 48000, 0
            container.mux([*samples.encode(frame), *samples.encode()])
    return out.getvalue()


def package(*names):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name in names:
            content = "application/vnd.oasis.opendocument.text" if name == "mimetype" else "<a/>"
            archive.writestr(name, content)
    return out.getvalue()


def compound_file(stream_name):
    """An OLE file whose directory has two sectors, with `stream_name` in the second."""
    header = bytearray(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(512, b"\0"))
    struct.pack_into("<H", header, 30, 9)
    struct.pack_into("<I", header, 48, 1)
    table = struct.pack("<4i", -3, 3, -1, -2).ljust(512, b"\xff")
    first, second = (n.encode("utf-16-le").ljust(512, b"\0") for n in ("Root Entry", stream_name))
    return bytes(header) + table + first + bytes(512) + second


def ogg_page(packet):
    return b"OggS\0\x02" + bytes(20) + bytes([1, len(packet)]) + packet


def id3_tag(size):
    return b"ID3\x04\0\0" + bytes(size >> shift & 0x7F for shift in (21, 14, 7, 0)) + bytes(size)
