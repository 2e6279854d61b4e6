"""Settings that every verb reads."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from pydantic_settings import NoDecode

from shokado.specs.options import DegradePolicy


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


# "a,b" in a variable, ["a", "b"] in the file.
CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
AbsolutePath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


def default_home() -> Path:
    return Path.home() / ".shokado"


class CoreSettings(BaseModel):
    home: AbsolutePath = Field(default_factory=default_home, description="The data folder.")
    targets_dir: AbsolutePath | None = Field(
        None, description="Your own contracts. Default: `targets` in the data folder."
    )
    rules_file: AbsolutePath | None = Field(
        None, description="Your own gate rules. Default: `rules.toml` in the data folder."
    )
    audit_file: AbsolutePath | None = Field(
        None, description="Append audit lines here, besides the `shokado.audit` logger."
    )
    policy: DegradePolicy = Field("fit", description="The default degrade policy.")
    max_side_px: int = Field(1024, gt=0, description="A picture's long side with no budget.")
    cache_bytes: int = Field(4 * 2**30, ge=0, description="Size of the cache; 0 turns it off.")
    profile: Literal["auto", "cpu", "gpu"] = Field("auto", description="Which default models.")
    precision: Literal["auto", "float32", "bfloat16", "float16"] = Field(
        "auto", description="`auto` takes half precision only on hardware that has it."
    )
    gpu_decode: bool = Field(True, description="Use NVDEC and nvJPEG when they are present.")

    @property
    def targets_folder(self) -> Path:
        return self.targets_dir or self.home / "targets"
