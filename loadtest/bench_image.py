"""In-process `prepare` of a 12-megapixel photo, to pixels, beside Pillow and libvips."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pillow_heif
import pyvips
from PIL import Image

import shokado
from loadtest.harness import Row, Timing, against, measure, workloads

SIZE = 1024, 768
LEAST_PSNR_DB = 40
FAST_TO_ENCODE = {
    "png": {"compress_level": 1},
    "webp": {"quality": 80, "method": 0},
    "avif": {"quality": 60, "speed": 10},
}


def with_shokado(path: Path) -> Image.Image:
    return shokado.prepare(path).images[0].pil()


def with_pillow(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.resize(SIZE, Image.Resampling.BICUBIC)


def with_libvips(path: Path) -> object:
    return pyvips.Image.thumbnail(str(path), SIZE[0]).write_to_memory()


def psnr_db(path: Path) -> float:
    with Image.open(path) as image:
        reference = np.asarray(image.resize(SIZE, Image.Resampling.LANCZOS), np.float64)
    error = np.mean((np.asarray(with_shokado(path)) - reference) ** 2)
    return float(10 * np.log10(255**2 / error))


def photo_as(format: str) -> Path:
    path = workloads() / f"photo.{format}"
    if not path.exists():
        with Image.open(path.with_suffix(".jpg")) as photo:
            photo.save(path, **FAST_TO_ENCODE[format])
    return path


def _ratio(ours: Timing, name: str, peer: Timing) -> str:
    return f"{peer.cpu_s / ours.cpu_s:.2f}x {name}"


def rows() -> Iterator[Row]:
    pillow_heif.register_heif_opener()
    pyvips.cache_set_max(0)
    jpeg = photo_as("jpg")
    ours, pillow, libvips = (
        measure(partial(work, jpeg), repeats=15)
        for work in (with_shokado, with_pillow, with_libvips)
    )
    yield against("12 MP JPEG", ours, "Pillow", pillow, at_least=3)
    yield against("12 MP JPEG", ours, "libvips", libvips, at_least=1)
    quality = psnr_db(jpeg)
    goal = f"{LEAST_PSNR_DB} dB"
    yield Row("12 MP JPEG, against Lanczos", f"{quality:.1f} dB", goal, quality >= LEAST_PSNR_DB)

    for format in ("png", "webp", "heic", "avif"):
        path = photo_as(format)
        ours = measure(partial(with_shokado, path), repeats=3)
        ratios = [_ratio(ours, "Pillow", measure(partial(with_pillow, path), repeats=3))]
        if format != "heic":  # The libvips wheel has no HEVC decoder.
            ratios.append(_ratio(ours, "libvips", measure(partial(with_libvips, path), repeats=3)))
        yield Row(
            f"12 MP {format.upper()}", f"{', '.join(ratios)}, {psnr_db(path):.1f} dB ({ours})"
        )
