"""Settings for moderation."""

from pydantic import BaseModel, Field

from shokado.specs.settings.core import CommaList


class ModerationSettings(BaseModel):
    visual_detectors: CommaList | None = Field(
        None,
        description="Of pdq, classifier, zero_shot, picture_prototypes, logos, ocr and expert, "
        "or `none`. Default: all, less classifier in the `cpu` profile.",
    )
    audio_detectors: CommaList | None = Field(
        None,
        description="Of transcript and sounds, or `none`. "
        "Default: both, less sounds in the `cpu` profile.",
    )
    picture_classifier: str = Field(
        "Falconsai/nsfw_image_detection", description="An image classifier, by hub id or folder."
    )
    sound_classifier: str = Field(
        "MIT/ast-finetuned-audioset-10-10-0.4593",
        description="An Audio Spectrogram Transformer, by hub id or folder.",
    )
    moderation_every_s: float = Field(
        0.95, gt=0, description="Seconds between the frames of a video that are examined."
    )
    moderation_side_px: int = Field(1280, ge=224, description="An examined frame's long side.")
    moderation_text_pixels: int = Field(
        150_000, ge=4096, description="Pixels of a frame in which text is first looked for."
    )
    moderation_int8: bool = Field(
        True, description="Embed frames in INT8 on a CPU with AVX-512 VNNI, if `precision` is auto."
    )
    moderation_expert_calls: int = Field(
        3, ge=0, description="Most questions to the vision-language model per 30 seconds of video."
    )
    moderation_max_chars: int = Field(
        1_000_000, gt=0, description="Characters in the `text` of one request."
    )
    pdq_distance: int = Field(31, ge=0, le=31, description="Most differing bits in a hash match.")
