"""What a caller may ask of `prepare` and `ask`."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

DEFAULT_TARGET = "claude-4"
# Past any real value, and small enough that arithmetic on it cannot overflow.
HUGE = 10**9
DegradePolicy = Literal["fit", "strict"]
DocumentMode = Literal["high-res", "overview", "retrieve"]
Sampling = Literal["scenes", "keyframes", "fps", "uniform"]


class Options(BaseModel):
    """Shared by both verbs."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    max_tokens: int | None = Field(
        None, ge=0, le=HUGE, description="Input budget for all the files."
    )
    policy: DegradePolicy | None = Field(None, description="`strict` refuses to cut anything.")
    mode: DocumentMode | None = Field(None, description="How to read a document.")
    password: str | None = Field(None, repr=False)
    language: str | None = Field(None, description="Of the speech, such as `en`. Default: detect.")
    sampling: Sampling = Field("scenes", description="How to choose a video's frames.")
    fps: float = Field(1.0, gt=0, le=120, description="For `sampling=fps`.")
    frames: int = Field(32, gt=0, le=100_000, description="For `sampling=uniform`.")
    start_s: float | None = Field(
        None, ge=0, le=HUGE, description="Start of the time range to use."
    )
    end_s: float | None = Field(None, gt=0, le=HUGE, description="End of the time range to use.")
    max_side_px: int | None = Field(
        None, gt=0, le=HUGE, description="Cap on a picture's or frame's side."
    )
    max_picture_tokens: int | None = Field(
        None, gt=0, le=HUGE, description="Cap on any one picture."
    )

    @model_validator(mode="after")
    def _range_runs_forward(self) -> Self:
        if self.end_s is not None and self.end_s <= (self.start_s or 0):
            raise ValueError("end_s must come after start_s")
        return self


class PrepareOptions(Options):
    target: str = DEFAULT_TARGET
    question: str | None = Field(None, description="Steers which pages or moments are kept.")


class AskOptions(Options):
    question: str = Field(min_length=1)
    model: str | None = Field(None, description="A name from /v1/models. Default: the local one.")
    max_answer_tokens: int = Field(256, gt=0, le=HUGE)


class SearchOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    question: str = Field(min_length=1)
    k: int = Field(5, gt=0, le=HUGE, description="How many hits.")
    password: str | None = Field(None, repr=False)
