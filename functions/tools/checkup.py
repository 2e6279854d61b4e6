"""What works on this machine, found by trying it."""

import importlib.util
import io
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from shokado.functions.models import loading, tesseract
from shokado.functions.models.engines.catalog import find_model, local_model_name
from shokado.functions.models.ocr_engines import engine
from shokado.functions.models.whisper import speech_model
from shokado.functions.runtime.discovery import all_model_calls
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.media import Media
from shokado.functions.tools.warm_up import warm_up_of
from shokado.functions.verbs.prepare import prepare
from shokado.specs.options import PrepareOptions
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

PICTURE_FORMATS = ("jpeg", "png", "gif", "webp", "bmp", "tiff", "avif", "heic")
SOUND_CODECS = ("mp3", "aac", "flac", "opus", "vorbis", "alac", "pcm_s16le")
VIDEO_CODECS = ("h264", "hevc", "vp8", "vp9", "av1", "mpeg4", "mjpeg")
_WORD = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
_RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


@dataclass(frozen=True)
class Finding:
    group: str
    name: str
    # None: optional and absent, or not tried.
    works: bool | None
    detail: str


def _attempt(group: str, name: str, check: Callable[[], object]) -> Finding:
    try:
        detail = check()
    except Refusal as refusal:
        return Finding(group, name, False, f"{refusal.cause} {refusal.remedy}")
    except Exception as error:
        return Finding(group, name, False, f"{type(error).__name__}: {error}")
    return Finding(group, name, True, detail if isinstance(detail, str) else "loads")


def _prepared_by(make: Callable[[], bytes], target: str) -> str:
    prepared = prepare([Media(data=make())], PrepareOptions(target=target), InProcess())
    if not prepared.parts():
        raise ValueError("a test file came out empty")
    return prepared.decoder or "reads a test file"


def _picture(format: str) -> bytes:
    from PIL import Image

    picture, out = Image.new("RGB", (64, 64), "teal"), io.BytesIO()
    if format == "heic":
        import pillow_heif

        pillow_heif.from_pillow(picture).save(out)
    else:
        picture.save(out, format)
    return out.getvalue()


def _pdf() -> bytes:
    import pymupdf

    document = pymupdf.open()
    document.new_page().insert_text((72, 200), "A line of text in a test file.")
    return bytes(document.tobytes())


def _docx() -> bytes:
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as package:
        package.writestr("[Content_Types].xml", "<Types/>")
        package.writestr(
            "_rels/.rels",
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="r" Type="{_RELATIONS}/officeDocument" Target="word/document.xml"/>'
            "</Relationships>",
        )
        body = "<body><p><r><t>A test file</t></r></p></body>"
        package.writestr("word/document.xml", f'<document xmlns="{_WORD}">{body}</document>')
    return out.getvalue()


def _codec(name: str) -> str:
    import av

    return f"FFmpeg's {av.Codec(name, 'r').name}"


def decoders() -> Iterator[Finding]:
    for format in PICTURE_FORMATS:
        yield _attempt(
            "decoder", format, partial(_prepared_by, partial(_picture, format), "gpt-4o")
        )
    for codec in (*SOUND_CODECS, *VIDEO_CODECS):
        yield _attempt("decoder", codec, partial(_codec, codec))
    yield _attempt("decoder", "pdf", partial(_prepared_by, _pdf, "text"))
    yield _attempt("decoder", "office", partial(_prepared_by, _docx, "text"))


def devices() -> Iterator[Finding]:
    yield Finding("device", "profile", True, loading.profile())
    has_half = loading.cpu_has_bfloat16()
    yield Finding("device", "bfloat16", has_half or None, "in this CPU" if has_half else "absent")
    if not loading.has_gpu():
        yield Finding("device", "gpu", None, "none: models and decoders run on the CPU")
        return
    import torch

    from shokado.functions.video.container import nvdec_present

    yield Finding("device", "gpu", True, f"{loading.gpu_count()} x {torch.cuda.get_device_name()}")
    yield Finding("device", "nvdec", nvdec_present() or None, "video decoding")
    has_nvjpeg = importlib.util.find_spec("nvidia.nvimgcodec") is not None
    yield Finding("device", "nvjpeg", has_nvjpeg or None, "needs nvidia-nvimgcodec")


def models(load: bool) -> Iterator[Finding]:
    """Without `load`, only the small OCR models are loaded; the others are looked for on disk."""
    if missing := [n for n in ("torch", "transformers") if not importlib.util.find_spec(n)]:
        yield Finding("model", "local", None, f"No {missing[0]}: they need the `server` extra.")
        yield _attempt("model", "ocr", _ocr_engine)
        return
    if load:
        for model in all_model_calls():
            if warm := warm_up_of(model):
                yield _attempt("model", model.name, warm)
        return
    from huggingface_hub import try_to_load_from_cache

    for job, name in _model_names().items():
        is_here = Path(name).is_dir() or isinstance(
            try_to_load_from_cache(name, "config.json"), str
        )
        state = "on disk" if is_here else "downloads on first use"
        yield Finding("model", job, is_here or None, f"{name}: {state}")
    yield _attempt("model", "ocr", _ocr_engine)


def _ocr_engine() -> str:
    is_tesseract = engine().find_lines is tesseract.find_lines
    return "Tesseract, which misses much of the text in photos" if is_tesseract else "PP-OCR"


def _model_names() -> dict[str, str]:
    chosen = settings()
    return {
        "answers": find_model(local_model_name())[1].model or "",
        "speech": speech_model(),
        "pictures": chosen.picture_embedder,
        "passages": chosen.search_embedder,
        "multilingual": chosen.search_multilingual_embedder,
        "reranker": chosen.reranker_model,
    }
