"""Linear heads over text features, and their file: safetensors with a JSON manifest."""

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from shokado.functions.models.text_encoder import Floats
from shokado.functions.moderation.text.features import (
    Source,
    Vocabulary,
    model_features,
    ngram_counts,
)
from shokado.functions.moderation.text.windows import Language
from shokado.functions.runners import Runners
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

BUILT_IN = Path(__file__).with_name("weights")
Stage = Literal["fast", "expert"]


class Manifest(BaseModel):
    format: Literal[1] = 1
    language: Language
    outputs: list[str] = Field(description="`*` for any category, then the categories.")
    sources: list[Source]
    fast_sources: int = Field(description="How many of the first sources the fast stage reads.")
    rows: int = Field(description="How many it was trained on.")
    credit: str = ""
    cross_validated_auprc: dict[Stage, float] = {}


@dataclass(frozen=True)
class Heads:
    """Each source gives a logit for each output, and a stage mixes those into a probability.

    Tensors: `<source>.weights` (features, outputs) and `<source>.bias`, with `.hashes` and `.idf`
    for n-grams; `<stage>.mix` (sources, outputs) and `<stage>.bias`.
    """

    manifest: Manifest
    tensors: dict[str, NDArray[Any]]

    @functools.cached_property
    def version(self) -> str:
        digest = hashlib.sha256(repr(self.manifest.sources).encode())
        for name in sorted(self.tensors):
            digest.update(self.tensors[name].tobytes())
        return f"heads-{self.manifest.language}@{digest.hexdigest()[:8]}"

    @property
    def has_expert(self) -> bool:
        return self.manifest.fast_sources < len(self.manifest.sources)

    def sources_of(self, stage: Stage) -> range:
        """Those that the stage adds to the one before."""
        fast = self.manifest.fast_sources
        return range(fast) if stage == "fast" else range(fast, len(self.manifest.sources))

    def logits(self, stage: Stage, texts: Sequence[str], runners: Runners) -> Floats:
        """(texts, the stage's own sources, outputs)"""
        return np.stack([self._logits(at, texts, runners) for at in self.sources_of(stage)], 1)

    def probabilities(self, stage: Stage, logits: Floats) -> Floats:
        """From the logits of every source up to the stage."""
        mixed = (logits * self.tensors[f"{stage}.mix"]).sum(1) + self.tensors[f"{stage}.bias"]
        return combine(mixed)

    def _logits(self, at: int, texts: Sequence[str], runners: Runners) -> Floats:
        source, weights = self.manifest.sources[at], self.tensors[f"{at}.weights"]
        if source.kind == "ngrams":
            vocabulary = Vocabulary(self.tensors[f"{at}.hashes"], self.tensors[f"{at}.idf"])
            rows = (vocabulary.tfidf(*ngram_counts(text, source.sizes)) for text in texts)
            sums = np.stack([values @ weights[columns] for columns, values in rows])
        else:
            sums = model_features(source, texts, runners) @ weights
        logits: Floats = sums + self.tensors[f"{at}.bias"]
        return logits


def combine(logits: Floats) -> Floats:
    """Probabilities for `*` and the categories, none of which is above it.

    No one direction sets all the categories apart from harmless text, so `*` is the mean, in
    log-odds, of its own head and of "at least one category".
    """
    bounded = logits.clip(-30, 30).astype(np.float64)
    at_least_one = np.log(np.expm1(np.logaddexp(0, bounded[:, 1:]).sum(1).clip(max=30)))
    overall = (bounded[:, :1] + at_least_one[:, None]) / 2
    capped = np.hstack([overall, np.minimum(bounded[:, 1:], overall)])
    scores: Floats = (1 / (1 + np.exp(-capped))).astype(np.float32)
    return scores


def save_heads(heads: Heads, folder: Path) -> Path:
    from safetensors.numpy import save

    path = folder / f"{heads.manifest.language}.safetensors"
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in heads.tensors.items()}
    folder.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.draft")  # A running server may read `path`.
    draft.write_bytes(save(tensors, {"manifest": heads.manifest.model_dump_json()}))
    return draft.replace(path)


def own_heads_folder() -> Path:
    return settings().text_heads_dir or settings().home / "heads"


def heads_for(language: Language) -> Heads:
    """The user's own where there are any. A new file is taken up without a restart."""
    path = own_heads_folder() / f"{language}.safetensors"
    path = path if path.exists() else BUILT_IN / path.name
    return _read(path, path.stat().st_mtime_ns)


@functools.lru_cache(maxsize=4)
def _read(path: Path, changed_ns: int) -> Heads:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np") as file:
            manifest = Manifest(**json.loads((file.metadata() or {})["manifest"]))
            return Heads(manifest, {name: file.get_tensor(name) for name in list(file.keys())})
    except (SafetensorError, OSError, KeyError, TypeError, ValueError) as error:
        raise Refusal(
            "invalid_settings",
            f"The text heads in {path.name} are damaged or of another release's format.",
            "Train them again with `shokado heads train`, or delete the file to use the default.",
        ) from error
