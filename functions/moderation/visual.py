"""The visual lane's detectors: categories in words or by example, a classifier, and logos."""

import functools
import hashlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from shokado.functions.models.classifiers import classify_pictures
from shokado.functions.models.frame_embedder import embed_frames
from shokado.functions.models.logo_finder import FIND_LOGOS, LogoQuery
from shokado.functions.models.picture_embedder import Vectors, embed_captions
from shokado.functions.moderation.detectors import Detector, Findings, Frame, Signal
from shokado.functions.moderation.hashes import match_banks
from shokado.functions.moderation.labels import signals_from_labels
from shokado.functions.moderation.learned.prototypes import picture_prototypes
from shokado.functions.moderation.learned.serving import serving
from shokado.functions.moderation.novelty import stand_ins
from shokado.functions.moderation.policies import logo_example
from shokado.functions.runtime.runners import Runners
from shokado.functions.runtime.steps import count
from shokado.functions.stores.cache import cached
from shokado.specs.payloads import Picture
from shokado.specs.policies import Policy
from shokado.specs.settings import settings

# A description has to fit a picture better than these do.
ORDINARY = (
    "a photo",
    "a photo of a person",
    "a photo of a street",
    "a photo of a landscape",
    "a photo of a room",
    "a cartoon",
    "a page of text",
    "an abstract pattern",
    "a dark, blurry picture",
)
# SigLIP's own temperature, and the cosine below which a caption does not describe a picture.
SHARPNESS = 115.0
MIN_COSINE = 0.06
# Violations are rare, so a description that only just beats the others is probably wrong.
EVEN_ODDS_MARGIN = 0.012
# The correlation at which a logo is as likely there as not, and how fast that changes.
LOGO_EVEN_ODDS, LOGO_SHARPNESS = 0.55, 15.0

_captions: dict[tuple[object, ...], Vectors] = {}


def _only_new_frames(detector: Detector[Frame]) -> Detector[Frame]:
    """A frame that shows nothing new gets the scores of the frame that showed it first."""

    @functools.wraps(detector)
    def detect(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
        is_moving = len(frames) > 1 and frames[0].time_s is not None
        pictures = [frame.picture for frame in frames]
        chosen = runners.decode("Image", stand_ins, pictures) if is_moving else range(len(frames))
        new = sorted(set(chosen))
        count("frames_classified", len(new))
        found = detector([frames[number] for number in new], policy, runners)
        signals = [
            replace(signal, item=number)
            for signal in found.signals
            for number, stand_in in enumerate(chosen)
            if stand_in == new[signal.item]
        ]
        return Findings(found.model, signals)

    return detect


@_only_new_frames
def match_descriptions(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
    model = serving().model("picture_embedder")
    if not policy.visual:
        return Findings(model)
    rows = _frame_vectors(frames, runners)
    ordinary = (rows @ _caption_vectors(ORDINARY, runners).T).max(axis=1).clip(MIN_COSINE)
    signals = []
    for wanted in policy.visual:
        cosines = rows @ _caption_vectors(wanted.descriptions + wanted.unlike, runners).T
        like, unlike = np.hsplit(cosines, [len(wanted.descriptions)])
        margins = like.max(axis=1) - np.maximum(ordinary, unlike.max(axis=1, initial=-1))
        for number, (margin, best) in enumerate(zip(margins, like.argmax(axis=1), strict=True)):
            score = _sigmoid(SHARPNESS * (margin - EVEN_ODDS_MARGIN))
            signals.append(Signal(number, wanted.category, score, detail=wanted.descriptions[best]))
    return Findings(model, signals)


def match_examples(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
    learned = picture_prototypes(runners)

    @_only_new_frames
    def match(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
        return Findings(learned.label, list(learned.signals(_frame_vectors(frames, runners))))

    return match(frames, policy, runners) if learned.categories else Findings(learned.label)


@_only_new_frames
def classify(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
    name, pictures = serving().model("picture_classifier"), [frame.picture for frame in frames]
    labels = classify_pictures(pictures, runners, name)
    return Findings(name, signals_from_labels(labels, policy.picture_labels, "picture_labels"))


def find_logos(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
    def signals() -> Iterator[Signal]:
        owners = [logo for logo in policy.logos for _ in logo.examples]
        names = (name for logo in policy.logos for name in logo.examples)
        examples = tuple(logo_example(name) for name in names)
        queries = [LogoQuery(frame.picture, examples) for frame in frames]
        for number, sightings in enumerate(runners.infer(FIND_LOGOS, queries)):
            ranked = sorted(sightings, key=lambda sighting: sighting.correlation)
            for logo, best in {owners[one.example]: one for one in ranked}.items():
                score = _sigmoid(LOGO_SHARPNESS * (best.correlation - LOGO_EVEN_ODDS))
                yield Signal(number, logo.category, score, box=best.box, detail=logo.name)

    return Findings(f"sift/1, logos of {policy.label}", list(signals()) if policy.logos else [])


def _frame_vectors(frames: Sequence[Frame], runners: Runners) -> Vectors:
    version = serving()
    space, model = version.picture_space, version.model("picture_embedder")
    if new := [frame for frame in frames if space not in frame.vectors]:
        pictures = [frame.picture for frame in new]
        rows = _kept(space, pictures, lambda: embed_frames(pictures, runners, model))
        for frame, row in zip(new, rows, strict=True):
            frame.vectors[space] = row
    return np.stack([frame.vectors[space] for frame in frames])


def _kept(space: str, pictures: list[Picture], compute: Callable[[], Vectors]) -> Vectors:
    chosen, digest = settings(), hashlib.sha256()
    if not chosen.cache_bytes:
        return compute()
    for picture in pictures:
        digest.update(picture.content())
    model = space, chosen.precision, chosen.moderation_int8
    return cached(("frame-vectors/1", model, digest.hexdigest()), compute, shared=False)


def _caption_vectors(texts: tuple[str, ...], runners: Runners) -> Vectors:
    """A policy's descriptions are embedded once, not once per request."""
    version = serving()
    key, model = (
        ("caption-vectors/1", version.picture_space, texts),
        version.model("picture_embedder"),
    )
    if key not in _captions:
        _captions[key] = cached(key, lambda: embed_captions(texts, runners, model))
    return _captions[key]


def _sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


DETECTORS: dict[str, Detector[Frame]] = {
    "pdq": match_banks,
    "classifier": classify,
    "zero_shot": match_descriptions,
    "picture_prototypes": match_examples,
    "logos": find_logos,
}
