"""A small picture, drawn on the spot, and a first question about it for a new server."""

import contextlib
import io
import os
import sys
import time

import httpx
from PIL import Image, ImageDraw, ImageFont

from shokado.client import Client
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.terminal import show_refusal

QUESTION = "What does the sign say?"


def sample_picture() -> bytes:
    """A shop sign, stored on its side as phones store photos."""
    picture = Image.new("RGB", (768, 512), "#e8dcc4")
    draw = ImageDraw.Draw(picture)
    draw.rounded_rectangle((64, 96, 704, 416), 32, "#b3261e")
    font = ImageFont.load_default(88)
    draw.multiline_text((384, 256), "LUNCH\nIS READY", "white", font, "mm", 24, "center")
    exif, out = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6  # Orientation: turn right to display.
    picture.rotate(90, expand=True).save(out, "JPEG", exif=exif, quality=90)
    return out.getvalue()


def _wait_for_server(url: str) -> bool:
    server = os.getppid()
    while os.getppid() == server:
        with contextlib.suppress(httpx.TransportError):
            if httpx.get(f"{url}/readyz").is_success:
                return True
        time.sleep(0.5)
    return False


def main(url: str) -> None:
    if not _wait_for_server(url):
        return
    print(
        "\nAsking about a sideways photo of a sign. The first call downloads the model.", flush=True
    )
    key = next((entry.partition(":")[0] for entry in settings().api_keys), None)
    try:
        answer = Client(url, key).ask(sample_picture(), QUESTION)
        print(f"\nQ: {QUESTION}\nA: {answer.answer}\n   ({answer.model}, {answer.tokens} tokens)")
    except Refusal as refusal:
        show_refusal(refusal)
    print(f"\nShokado is serving at {url}. Ctrl-C stops it.\n", flush=True)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main(sys.argv[1])
