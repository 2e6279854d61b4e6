"""What goes into an image. `bentoml build --arg device=gpu` makes the one for GPUs."""

import json
import shlex
import tomllib
from pathlib import Path
from typing import Literal

import bentoml
from pydantic import BaseModel, ConfigDict

from shokado.functions.models.engines.catalog import INTERNVL

Device = Literal["cpu", "gpu"]
CHECKOUT = Path(__file__).resolve().parents[1]
EXTRAS = ("prepare", "proxy", "server", "cluster")
# An SVG's text needs a font. Tesseract reads the scripts that PP-OCR has no model for, and the
# commonest others where the model hub cannot be reached.
SYSTEM_PACKAGES = (
    "fonts-dejavu-core",
    "tesseract-ocr",
    *(f"tesseract-ocr-{pack}" for pack in ("ara", "ben", "heb", "hin", "kor", "rus", "vie")),
)
# OCR, JPEG decoding, and the cuBLAS that CTranslate2 is built for. lmdeploy's torch brings CUDA 12,
# and later releases of ONNX Runtime need CUDA 13.
ON_GPU = ("onnxruntime-gpu<1.27", "nvidia-nvimgcodec-cu12[nvjpeg]", "nvidia-cublas-cu12")
LAUNCHER = "deploy/image/shokado"
# The base image has no bytecode, and a read-only container would compile it at every start.
COMPILE_STANDARD_LIBRARY = (
    'python -c "import compileall, sysconfig; '
    "compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)\""
)


class BuildArguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    device: Device = "cpu"
    # In place of python:3.11-slim: any Debian with Python 3.11 and pip.
    base_image: str = ""
    # Whether a CPU's torch comes from PyTorch's own index. Turn it off where a mirror has it.
    torch_index: bool = True


def requirements(device: Device) -> list[str]:
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [*EXTRAS, "lmdeploy"] if device == "gpu" else EXTRAS
    listed = [package for extra in extras for package in project["optional-dependencies"][extra]]
    packages = [p for p in [*project["dependencies"], *listed] if not p.startswith("shokado")]
    return [*packages, *ON_GPU] if device == "gpu" else packages


def uv_settings(arguments: BuildArguments) -> list[str]:
    """The lines of a `uv.toml`: the tested versions, and for a CPU, torch without CUDA."""
    pins = (CHECKOUT / "constraints.txt").read_text("utf-8").split()
    if arguments.device == "gpu":
        pins = [pin for pin in pins if not pin.startswith("torch==")]  # lmdeploy's is older.
    lines = [f"constraint-dependencies = {json.dumps(pins)}", "no-cache = true"]
    if arguments.device == "gpu":
        # The two builds of ONNX Runtime install the same files, and PyMuPDF asks for the CPU's.
        lines.append("""override-dependencies = ["onnxruntime; sys_platform == 'none'"]""")
    if arguments.device == "cpu" and arguments.torch_index:
        lines += ["[pip]", 'torch-backend = "cpu"']
    return lines


def configure_uv(arguments: BuildArguments) -> str:
    lines = shlex.join(uv_settings(arguments))
    return f"mkdir -p /etc/uv && printf '%s\\n' {lines} > /etc/uv/uv.toml"


def gpu_settings() -> dict[str, str]:
    """For every service of a fleet with GPUs. The gateway picks the models, and has no GPU."""
    # For those who name InternVL: at 16 bits its weights alone would fill a T4.
    entry = INTERNVL.model_dump(exclude_unset=True) | {"model": "OpenGVLab/InternVL2_5-8B-AWQ"}
    return {"SHOKADO_PROFILE": "gpu", "SHOKADO_MODELS": json.dumps({"internvl-2.5": entry})}


def core_settings(cores: int) -> dict[str, str]:
    """A container sees all its machine's cores, and would size its pools by them."""
    return {"SHOKADO_DECODERS": str(cores), "OMP_NUM_THREADS": str(cores)}


def bento_image() -> bentoml.images.Image:
    # Only a build reads the image, and an installed package has no project files.
    if not (CHECKOUT / "constraints.txt").exists():
        return bentoml.images.Image(lock_python_packages=False)
    arguments = bentoml.use_arguments(BuildArguments)
    image = bentoml.images.Image(base_image=arguments.base_image, lock_python_packages=False)
    image.system_packages(*SYSTEM_PACKAGES)
    image.run(COMPILE_STANDARD_LIBRARY).run(configure_uv(arguments))
    image.python_packages(*requirements(arguments.device))
    image.run(f"ln -s $BENTO_PATH/src/{LAUNCHER} $VIRTUAL_ENV/bin/shokado")
    # A new volume takes its owner from the folder that it covers.
    image.run("install -d -o $BENTO_USER_UID -g $BENTO_USER_GID /data /models")
    return image
