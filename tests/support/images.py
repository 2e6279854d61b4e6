"""Picture files whose right reading is known."""

import io
import struct

import numpy as np
import pillow_heif
from PIL import Image, ImageDraw, ImageFont

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 180, 60), (30, 60, 220), (240, 220, 40)
CORNERS = [RED, GREEN, BLUE, YELLOW]
WHITE = (255, 255, 255)


def quarters(width=96, height=64):
    """Red, green; blue, yellow."""
    small = Image.fromarray(np.array(CORNERS, np.uint8).reshape(2, 2, 3))
    return small.resize((width, height), Image.Resampling.NEAREST)


def corners_of(image):
    width, height = image.size
    return [image.getpixel((width * x // 4, height * y // 4)) for y in (1, 3) for x in (1, 3)]


def near(found, expected, levels=12):
    return np.abs(np.subtract(found, expected)).max() <= levels


def noise(width, height, seed=0):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (height, width, 3), "u1"))


def lettered(text, size=(640, 160)):
    image = Image.new("RGB", size, "white")
    ImageDraw.Draw(image).text((20, 50), text, "black", ImageFont.load_default(44))
    return image


def saved(image, format, **options):
    out = io.BytesIO()
    if format == "heic":
        pillow_heif.register_heif_opener()
    image.save(out, "HEIF" if format == "heic" else format, **options)
    return out.getvalue()


def saved_all(images, format, **options):
    return saved(images[0], format, save_all=True, append_images=images[1:], **options)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def linear_rgb_profile():
    """An ICC profile with sRGB's primaries, a gamma of 1 and a misleading name."""

    def xyz(*values):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(v * 65536) for v in values))

    name = b"sRGB linear\0"
    white = xyz(0.9642, 1, 0.8249)
    tags = {
        b"desc": b"desc\0\0\0\0" + struct.pack(">I", len(name)) + name + bytes(80),
        b"wtpt": white,
        b"rXYZ": xyz(0.4361, 0.2225, 0.0139),
        b"gXYZ": xyz(0.3851, 0.7169, 0.0971),
        b"bXYZ": xyz(0.1431, 0.0606, 0.7141),
        **dict.fromkeys((b"rTRC", b"gTRC", b"bTRC"), b"curv" + bytes(8)),
    }
    table, body = struct.pack(">I", len(tags)), b""
    for tag, data in tags.items():
        table += tag + struct.pack(">II", 132 + 12 * len(tags) + len(body), len(data))
        body += data
    size = struct.pack(">I", 128 + len(table) + len(body))
    header = size + bytes(4) + b"\2\x10\0\0mntrRGB XYZ " + bytes(12) + b"acsp" + bytes(28)
    return (header + white[8:]).ljust(128, b"\0") + table + body
