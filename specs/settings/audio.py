"""Settings for sound and speech."""

from pydantic import BaseModel, Field


class AudioSettings(BaseModel):
    speech_model: str | None = Field(
        None,
        description="A Whisper model, by hub id or folder. Default: openai/whisper-base, or "
        "openai/whisper-large-v3-turbo in the `gpu` profile.",
    )
    peak_db: float = Field(-3.0, le=0, description="The peak of prepared sound, in dBFS.")
    silence_db: float = Field(
        -50.0, le=0, description="Background noise below this level, in dBFS, counts as silence."
    )
    speech_beams: int = Field(
        5, gt=0, description="Width of the search on a window that Whisper doubts; 1 is greedy."
    )
