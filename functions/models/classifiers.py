"""General classifiers of pictures and of sounds. Each gives a probability for every label."""

from typing import Any

from shokado.functions.models.loading import device, dtype, from_hub, load_once
from shokado.functions.runners import Model
from shokado.specs.payloads import SAMPLE_RATE, Picture, Sound
from shokado.specs.settings import settings

Labels = dict[str, float]
# AST's filter bank has a 25 ms window every 10 ms.
_HOP, _WINDOW = 160, 400


@load_once
def _load_picture_classifier(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForImageClassification
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    model = from_hub(AutoModelForImageClassification, name, dtype=dtype()).to(device()).eval()
    return model, from_hub(AutoImageProcessor, name)


@load_once
def _load_sound_classifier(name: str) -> tuple[Any, Any]:
    from transformers import ASTFeatureExtractor, ASTForAudioClassification

    model = from_hub(ASTForAudioClassification, name, dtype=dtype()).to(device()).eval()
    return model, from_hub(ASTFeatureExtractor, name)


def _classify_pictures(pictures: list[Picture]) -> list[Labels]:
    model, processor = _load_picture_classifier(settings().picture_classifier)
    pixels = processor([picture.pil() for picture in pictures], return_tensors="pt")
    logits = _logits(model, pixels["pixel_values"])
    is_multi_label = model.config.problem_type == "multi_label_classification"
    is_independent = is_multi_label or model.config.num_labels == 1
    return [
        _named(model, row) for row in (logits.sigmoid() if is_independent else logits.softmax(1))
    ]


def _classify_sounds(sounds: list[Sound]) -> list[Labels]:
    import numpy as np

    model, extractor = _load_sound_classifier(settings().sound_classifier)
    # The model hears about 10 s and would cut the rest, so a longer slice is heard in windows.
    heard, windows, counts = extractor.max_length * _HOP, [], []
    for sound in sounds:
        samples = np.pad(sound.samples, (0, max(0, _WINDOW - len(sound.samples))))
        counts.append(-(-len(samples) // heard))
        starts = np.linspace(0, max(0, len(samples) - heard), counts[-1]).astype(int)
        windows += [samples[start : start + heard] for start in starts]
    features = extractor(windows, sampling_rate=SAMPLE_RATE, return_tensors="pt")
    scores = _logits(model, features["input_values"]).sigmoid()
    return [_named(model, own.amax(dim=0)) for own in scores.split(counts)]


def _logits(model: Any, inputs: Any) -> Any:
    import torch

    with torch.inference_mode():
        return model(inputs.to(model.device, model.dtype)).logits.float().cpu()


def _named(model: Any, scores: Any) -> Labels:
    return {model.config.id2label[index]: score for index, score in enumerate(scores.tolist())}


CLASSIFY_PICTURES = Model("classify_pictures", "Image", _classify_pictures, max_batch=16)
CLASSIFY_SOUNDS = Model("classify_sounds", "Audio", _classify_sounds, max_batch=4)
