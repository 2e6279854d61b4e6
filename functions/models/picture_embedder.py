"""SigLIP: pictures and captions in one space, where a dot product says how well they match."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shokado.functions.models.addressed import Addressed, by_model
from shokado.functions.models.loading import device, dtype, from_hub, load_once
from shokado.functions.runtime.runners import Model, Runners
from shokado.specs.payloads import Picture
from shokado.specs.settings import settings

Vectors = NDArray[np.float32]
# No SigLIP model looks at more, so down to this a picture is reduced the quick way.
LARGEST_INPUT_PX = 512
# Far past the 64 tokens that the text tower reads.
LONGEST_CAPTION = 1000


def embed_pictures(pictures: Sequence[Picture], runners: Runners) -> Vectors:
    """One unit row per picture."""
    return _stacked(runners.infer(EMBED_PICTURES, pictures))


def embed_captions(texts: Sequence[str], runners: Runners, model: str | None = None) -> Vectors:
    """One unit row per text, comparable with `embed_pictures`."""
    name = model or settings().picture_embedder
    items = [Addressed(name, text[:LONGEST_CAPTION]) for text in texts]
    return _stacked(runners.infer(EMBED_CAPTIONS, items))


def _stacked(rows: list[Vectors]) -> Vectors:
    return np.stack(rows) if rows else np.zeros((0, 0), np.float32)


def squared(picture: Picture, side_px: int) -> NDArray[np.uint8]:
    image = picture.pil()
    across, down = (max(1, side // LARGEST_INPUT_PX) for side in image.size)
    reduced = image if across == down == 1 else image.reduce((across, down))
    return np.array(reduced.resize((side_px, side_px), Image.Resampling.BICUBIC))


@load_once
def load_model(name: str) -> tuple[Any, Any]:
    from transformers import AutoModel, AutoTokenizer

    model = from_hub(AutoModel, name, dtype=dtype()).to(device()).eval()
    return model, from_hub(AutoTokenizer, name)


def _embed_pictures(pictures: list[Picture]) -> list[Vectors]:
    return embed_with(settings().picture_embedder, pictures)


def embed_with(name: str, pictures: list[Picture]) -> list[Vectors]:
    import torch

    model, _ = load_model(name)
    side = model.config.vision_config.image_size
    pixels = torch.from_numpy(np.stack([squared(picture, side) for picture in pictures]))
    scaled = (pixels.permute(0, 3, 1, 2) / 127.5 - 1).to(model.device, model.dtype)
    with torch.inference_mode():
        return _unit_rows(model.vision_model(pixel_values=scaled).pooler_output)


def _embed_captions(name: str, texts: list[str]) -> list[Vectors]:
    import torch

    model, tokenizer = load_model(name)
    # The model pools its last position and was trained on full padding with no mask.
    length = model.config.text_config.max_position_embeddings
    encoded = tokenizer(
        [text.lower() for text in texts],
        padding="max_length",
        truncation=True,
        split_special_tokens=True,
        max_length=length,
        return_tensors="pt",
    )
    with torch.inference_mode():
        return _unit_rows(model.text_model(encoded["input_ids"].to(model.device)).pooler_output)


def _unit_rows(pooled: Any) -> list[Vectors]:
    rows = pooled.float().cpu().numpy()
    return list(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _warm() -> object:
    return load_model(settings().picture_embedder)


EMBED_PICTURES = Model("embed_pictures", "Image", _embed_pictures, max_batch=8, warm=_warm)
EMBED_CAPTIONS = Model(
    "embed_captions", "Image", by_model(_embed_captions), max_batch=16, warm=_warm
)
