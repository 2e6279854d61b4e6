"""Exported text models under ONNX Runtime. `shokado export` makes them."""

import re
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from shokado.functions.models.loading import thread_count
from shokado.functions.models.onnx_runtime import onnx_runtime, open_graph
from shokado.specs.settings import settings

Precision = Literal["int8", "float32"]
MANIFEST, GRAPH, TOKENIZER = "export.json", "model.onnx", "tokenizer.json"
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
MAX_ROWS_PER_PASS = 64


class Export(BaseModel):
    format: Literal[1] = 1
    source: str
    task: Literal["embed", "classify"]
    precision: Precision
    pruned: float
    pad_id: int
    max_tokens: int
    inputs: list[str]


def exports_folder() -> Path:
    return settings().text_exports_dir or settings().home / "exports"


def folder_name(model: str) -> str:
    return re.sub(r"[^\w-]+", "--", model).strip("-")


def providers(export: Export, folder: Path, available: list[str]) -> list[Any]:
    """TensorRT, then CUDA, then the CPU. Dynamic INT8 has kernels for the CPU alone."""
    if export.precision == "int8":
        return ["CPUExecutionProvider"]

    def shapes(rows: int, tokens: int) -> str:
        return ",".join(f"{name}:{rows}x{tokens}" for name in export.inputs)

    options = {
        "TensorrtExecutionProvider": {
            "trt_fp16_enable": True,
            "trt_layer_norm_fp32_fallback": True,
            "trt_engine_cache_enable": True,
            "trt_engine_cache_path": str(folder / "tensorrt"),
            # Without a range, each new shape builds a new engine, which takes minutes.
            "trt_profile_min_shapes": shapes(1, 1),
            "trt_profile_opt_shapes": shapes(16, min(128, export.max_tokens)),
            "trt_profile_max_shapes": shapes(MAX_ROWS_PER_PASS, export.max_tokens),
        },
        "CUDAExecutionProvider": {},
    }
    return [*(pair for pair in options.items() if pair[0] in available), "CPUExecutionProvider"]


def open_session(export: Export, folder: Path) -> Any:
    chosen = providers(export, folder, onnx_runtime().get_available_providers())
    return open_graph(folder / GRAPH, chosen, thread_count())
