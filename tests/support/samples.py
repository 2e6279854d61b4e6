"""One small file of each modality, for tests of the whole path."""

import io

import av
import numpy as np
import pymupdf
from PIL import Image, ImageDraw, ImageFont


def sign(text, colour="white", size=(640, 480), ink="black"):
    picture = Image.new("RGB", size, colour)
    font = ImageFont.load_default(max(8, size[1] // 6))
    ImageDraw.Draw(picture).text((size[0] / 2, size[1] / 2), text, ink, font, "mm")
    return picture


def saved(picture, format="JPEG", **options):
    out = io.BytesIO()
    picture.save(out, format, **options)
    return out.getvalue()


def slideshow(pictures, seconds_each=2, fps=10):
    out = io.BytesIO()
    with av.open(out, "w", format="mp4") as container:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "ultrafast"})
        stream.width, stream.height = pictures[0].size
        for number in range(len(pictures) * seconds_each * fps):
            frame = av.VideoFrame.from_ndarray(np.asarray(pictures[number // (seconds_each * fps)]))
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return out.getvalue()


def pdf(pages, scanned=False):
    document = pymupdf.open()
    for text in pages:
        document.new_page().insert_textbox((72, 150, 520, 700), text, fontsize=16)
    if not scanned:
        return document.tobytes()
    scan = pymupdf.open()
    for page in document:
        scan.new_page().insert_image(page.rect, stream=page.get_pixmap(dpi=120).tobytes("png"))
    return scan.tobytes()
