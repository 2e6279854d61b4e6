"""Small videos with known cuts, made from generated pictures."""

import io
from collections.abc import Iterable
from fractions import Fraction

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shokado.specs.formats import DEMUXERS

FPS = 24
SIZE = (320, 192)
FIXED_GOP = {"x264-params": "keyint=48:min-keyint=48:scenecut=0"}
QUADRANTS = [(220, 30, 30), (30, 180, 60), (30, 60, 220), (240, 220, 40)]
_FAST = {
    "libx264": {"preset": "veryfast"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:pools=1"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "32"},
    "libsvtav1": {"preset": "12", "svtav1-params": "lp=1"},
}


def landscape(seed, size=SIZE):
    """A picture with its own palette, broad shapes and fine texture, as a photo has."""
    rng = np.random.default_rng(seed)
    pixels = np.zeros((size[1], size[0], 3)) + rng.uniform(60, 190, 3)
    for cell_px, strength, channels in ((96, 45, 1), (64, 20, 3), (16, 40, 1), (4, 16, 1)):
        shape = (size[1] // cell_px + 2, size[0] // cell_px + 2)
        for channel in range(channels):
            coarse = Image.fromarray(rng.uniform(-1, 1, shape).astype(np.float32))
            layer = strength * np.asarray(coarse.resize(size, Image.Resampling.BICUBIC))
            pixels[..., channel if channels > 1 else slice(None)] += (
                layer if channels > 1 else layer[..., None]
            )
    return pixels.clip(0, 255).astype(np.uint8)


def shot(seed, seconds, speed_px=1, size=SIZE):
    """The frames of a pan across one landscape."""
    count = round(seconds * FPS)
    wide = landscape(seed, (size[0] + int(speed_px * count) + 1, size[1]))
    return [wide[:, int(speed_px * at) :][:, : size[0]] for at in range(count)]


def dissolve(first, second, seconds):
    """Two shots that overlap for that long."""
    count = round(seconds * FPS)
    shares = (np.arange(count) + 0.5) / count
    mixed = [
        ((1 - share) * a + share * b).astype(np.uint8)
        for share, a, b in zip(shares, first[-count:], second, strict=False)
    ]
    return [*first[:-count], *mixed, *second[count:]]


def plain(colour, seconds, size=SIZE):
    return [np.full((size[1], size[0], 3), colour, np.uint8)] * round(seconds * FPS)


def slide(text, seconds, size=SIZE, font_px=20):
    image = Image.new("RGB", size, "white")
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, size[0], size[1] // 8), fill=(20, 60, 140))
    draw.text((20, size[1] // 4), text, "black", ImageFont.load_default(font_px))
    return [np.asarray(image)] * round(seconds * FPS)


def quadrants(size=SIZE):
    colours = np.array(QUADRANTS, np.uint8).reshape(2, 2, 3)
    return colours.repeat(size[1] // 2, axis=0).repeat(size[0] // 2, axis=1)


def video(
    frames: Iterable,
    codec="libx264",
    format="mp4",
    options=None,
    times_s=None,
    sound=None,
    subtitles=(),
    tweak=None,
    muxer_options=None,
):
    """Encoded bytes. `frames` are RGB arrays or ready frames; `sound` is mono at 16 kHz.

    `subtitles` holds (start, end, text), and `tweak` may change the stream before it is written.
    """
    frames = list(frames)
    out = io.BytesIO()
    muxer = format if format in ("mp4", "webm") else DEMUXERS[format]
    with av.open(out, "w", format=muxer, options=muxer_options or {}) as container:
        settings = _FAST.get(codec, {}) | (options or {})
        stream = container.add_stream(codec, rate=FPS, options=settings)
        first = _as_frame(frames[0])
        stream.width, stream.height = first.width, first.height
        is_ready = first.format.name != "rgb24"
        stream.pix_fmt = (
            first.format.name if is_ready else "yuvj420p" if codec == "mjpeg" else "yuv420p"
        )
        stream.codec_context.thread_count = 1
        tick = Fraction(1, FPS if times_s is None else 1000)
        stream.codec_context.time_base = tick
        if tweak:
            tweak(stream)
        track = (
            container.add_stream("aac", rate=16_000, layout="mono") if sound is not None else None
        )
        cues = container.add_mux_stream("subrip") if subtitles else None
        packets = []
        for at, pixels in enumerate(frames):
            frame = _as_frame(pixels)
            frame.pts = at if times_s is None else round(1000 * times_s[at])
            frame.time_base = tick
            packets += stream.encode(frame)
        packets += stream.encode()
        if track:
            block = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "flt", "mono")
            block.sample_rate, block.pts = 16_000, 0
            packets += [*track.encode(block), *track.encode()]
        for start_s, end_s, text in subtitles:
            cue = av.Packet(text.encode())
            cue.stream, cue.time_base = cues, Fraction(1, 1000)
            cue.pts = cue.dts = round(1000 * start_s)
            cue.duration = round(1000 * (end_s - start_s))
            packets.append(cue)
        container.mux(packets)
    return out.getvalue()


def _as_frame(pixels):
    if isinstance(pixels, av.VideoFrame):
        return pixels
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), "rgb24")
