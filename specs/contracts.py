"""A target's contract, and the folders that contracts are read from."""

import functools
import math
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from shokado.specs.payloads import SAMPLE_RATE
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.sizing import SizingRule
from shokado.specs.validation import describe

BUILT_IN = Path(__file__).parent / "targets"
MEL_HOP = 160


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class AudioRule(Section):
    pricing: Literal["per_window", "per_second", "pooled_frames"]
    tokens: PositiveInt = Field(1, description="Per window or per second.")
    window_s: PositiveFloat = 30.0
    mel_bands: PositiveInt = 80
    max_duration_s: PositiveFloat | None = None

    def cost(self, samples: int) -> int:
        """Tokens for one window of this many samples."""
        if self.pricing == "per_window":
            return self.tokens
        if self.pricing == "per_second":
            return self.tokens * math.ceil(samples / SAMPLE_RATE)
        return math.ceil(math.ceil(samples / MEL_HOP) / 2) // 2


class VideoRule(Section):
    """How frames differ from pictures. The defaults suit a model with no rule of its own."""

    label: str = Field("{time}", description="May use {number} (from 1) and {time}.")
    one_tile: bool = Field(False, description="A frame takes the cheapest tile setting.")
    max_side_px: PositiveInt = 768
    max_frames: PositiveInt | None = None
    frames_per_patch: PositiveInt = Field(1, description="Frames that share one price.")
    min_frames: PositiveInt = 1
    min_patch_tokens: PositiveInt | None = None
    max_patch_tokens: PositiveInt | None = None
    total_patch_tokens: PositiveInt | None = None


class TextRule(Section):
    wide_character_tokens: PositiveInt = Field(2, description="Per CJK character, at most.")


class WireFormats(Section):
    """Empty for open models, which take decoded pixels and samples."""

    image: list[str] = []
    audio: list[str] = []


class TargetLimits(Section):
    context_tokens: PositiveInt | None = None
    max_images: PositiveInt | None = None
    max_image_bytes: PositiveInt | None = Field(None, description="After base64.")
    max_request_bytes: PositiveInt | None = Field(None, description="After base64.")
    max_tiled_images: PositiveInt | None = Field(None, description="Past it, one tile each.")


class Target(Section):
    version: Literal[1] = 1
    name: str
    source: str = Field(description="Where these rules are published.")
    estimated: bool = Field(False, description="The vendor's own count may differ.")
    image: SizingRule | None = None
    audio: AudioRule | None = None
    video: VideoRule = VideoRule()
    text: TextRule = TextRule()
    wire: WireFormats = WireFormats()
    limits: TargetLimits = TargetLimits()


def _contract_files() -> dict[str, Path]:
    """A user's file replaces a built-in one of the same name."""
    folders = (BUILT_IN, settings().targets_folder)
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.toml"))}


@functools.lru_cache(maxsize=256)
def _read(path: Path, modified_ns: int) -> Target:
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
        return Target.model_validate({**fields, "name": path.stem})
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, ValidationError) as error:
        raise Refusal(
            "invalid_settings",
            f"The contract {path.name} is not valid: {describe(error)}.",
            "Correct the file; docs/targets.md lists its fields.",
        ) from None


def load_target(name: str) -> Target:
    files = _contract_files()
    if name not in files:
        raise Refusal(
            "unknown_target",
            f"There is no target named {name!r}.",
            f"Use one of {', '.join(sorted(files))}, or add a contract to the targets folder.",
        )
    return _read(files[name], files[name].stat().st_mtime_ns)


def all_targets() -> list[Target]:
    return [load_target(name) for name in sorted(_contract_files())]


def image_tokens(target: str, width: int, height: int) -> int:
    """The model's own count for a picture of exactly this size, at its default settings."""
    rule = load_target(target).image
    if rule is None:
        raise Refusal(
            "bad_request", f"The target {target!r} takes no pictures.", "Name a target that sees."
        )
    if min(width, height) < 1:
        raise Refusal(
            "bad_request", f"{width}x{height} is not a picture size.", "Give sides of 1 or more."
        )
    return rule.layout(width, height, {}).tokens
