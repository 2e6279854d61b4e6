"""Settings for scenes and frames."""

from typing import Literal

from pydantic import BaseModel, Field


class VideoSettings(BaseModel):
    video_scan: Literal["auto", "hints", "full"] = Field(
        "auto",
        description="`hints` decodes where the compressed stream points, `full` everywhere; "
        "`auto` scans a small video in full.",
    )
    video_threads: int = Field(1, ge=1, le=16, description="Decoder threads for one video.")
    video_max_frames: int = Field(
        2000, gt=0, description="Frames in one result, where the target allows that many."
    )
    video_ocr_frames: int = Field(
        32, ge=0, description="Frames read by OCR for a target that takes no pictures."
    )
    video_search_frames: int = Field(256, gt=0, description="Frames indexed to search one video.")
