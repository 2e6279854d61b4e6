"""Paying for a service's first call before it says that it is ready."""

import importlib
import logging
import threading
from collections.abc import Sequence
from typing import Any

from shokado.functions.runtime.decoders import DecoderPool, pack_call
from shokado.functions.runtime.runners import Model, Service
from shokado.functions.runtime.turns import Turn
from shokado.functions.tools.warm_up import warm_up_of
from shokado.specs.settings import settings

# What a service's first decoding step would import.
DECODING_MODULES: dict[Service, tuple[str, ...]] = {
    "Image": ("image.prepare",),
    "Audio": ("audio.prepare",),
    "Video": ("video.prepare",),
    "Document": ("document.prepare", "document.pdf.read"),
}

log = logging.getLogger("shokado")


def preload(service: Service, models: Sequence[Model[Any, Any]], decoders: DecoderPool) -> None:
    """What `preload_models` names. A decoder starts on another core while the models load."""
    wanted = set(settings().preload_models)
    call, starting = warm_up_call(service), None
    if call and {"all", "decoders"} & wanted:
        starting = decoders.submit(call, threading.Event(), Turn(is_short=True))
    for model in models:
        if (warm := warm_up_of(model)) and {"all", model.name} & wanted:
            try:
                warm()
            except Exception:  # The service still decodes, and tries again on first use.
                log.exception("Could not preload %s", model.name)
    if starting:
        starting.result()


def warm_up_call(service: Service) -> bytes | None:
    return pack_call(import_for_decoding, (service,), {}) if service in DECODING_MODULES else None


def import_for_decoding(service: Service) -> None:
    for name in DECODING_MODULES[service]:
        importlib.import_module(f"shokado.functions.{name}")
