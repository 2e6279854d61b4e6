"""The picture embedder for many frames or pages, in INT8 where the CPU has it."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from shokado.functions.models import picture_embedder
from shokado.functions.models.addressed import Addressed, by_model
from shokado.functions.models.loading import has_gpu, load_once
from shokado.functions.models.picture_embedder import EMBED_PICTURES, Vectors
from shokado.functions.runtime.runners import Model, Runners
from shokado.specs.payloads import Picture
from shokado.specs.settings import settings


def embed_frames(
    pictures: Sequence[Picture], runners: Runners, model: str | None = None
) -> Vectors:
    """One unit row per picture, comparable with `embed_captions`."""
    name = model or settings().picture_embedder
    items = [Addressed(name, one) for one in pictures]
    return np.stack(runners.infer(EMBED_FRAMES, items))


@functools.cache
def _cpu_has_vnni() -> bool:
    """Without these instructions torch multiplies integers in a plain loop."""
    try:
        return "avx512_vnni" in Path("/proc/cpuinfo").read_text().split()
    except OSError:
        return False


def uses_int8() -> bool:
    wanted = settings().moderation_int8 and settings().precision == "auto"
    return wanted and _cpu_has_vnni() and not has_gpu()


@load_once
def _load_int8(name: str) -> Any:
    from shokado.functions.models.int8.tower import Int8Tower

    model, _ = picture_embedder.load_model(name)
    return Int8Tower(model.vision_model)


def _embed_frames(name: str, pictures: list[Picture]) -> list[Vectors]:
    if not uses_int8():
        with EMBED_PICTURES.lock:
            return picture_embedder.embed_with(name, pictures)
    tower = _load_int8(name)
    # One at a time is fastest: a single picture's activations stay in the CPU's cache.
    rows = [tower.embed(picture_embedder.squared(one, tower.side_px)) for one in pictures]
    return [row / np.linalg.norm(row) for row in rows]


def load_for_frames(name: str) -> object:
    return (_load_int8 if uses_int8() else picture_embedder.load_model)(name)


def _warm() -> object:
    return load_for_frames(settings().picture_embedder)


EMBED_FRAMES = Model("embed_frames", "Image", by_model(_embed_frames), max_batch=8, warm=_warm)
