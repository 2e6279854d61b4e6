"""What the modality services share: an unbatched `prepare`, model APIs and token streams."""

import asyncio
import json
import os
import pickle
import threading
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import bentoml

from shokado.bentos.batching import batchable_api, models_of
from shokado.bentos.declare import declare
from shokado.bentos.draining import Drain, drain_on_sigterm
from shokado.bentos.inner_calls import CheckCaller
from shokado.bentos.observe import TraceRequests
from shokado.functions.learning.replica import follow_rollouts
from shokado.functions.runtime.decoders import DecoderPool
from shokado.functions.runtime.runners import Service, as_refusal
from shokado.functions.runtime.turns import Turn
from shokado.functions.stores.blobs import blobs
from shokado.functions.tools.preload import preload, warm_up_call
from shokado.specs.settings import settings

CHECK_CALLER_EVERY_S = 0.25
# A balancer places connections, not calls. One that never closed would never reach a new replica.
CALLS_PER_CONNECTION = 100


class Modality:
    service: Service

    def __init__(self) -> None:
        size = settings().decoders or os.cpu_count() or 1
        find_blob = blobs().local_path if settings().s3_bucket else None
        self.decoders = DecoderPool(size, find_blob, warm_up_call(self.service))
        has_models = not settings().prepare_only
        preload(self.service, models_of(self.service) if has_models else [], self.decoders)
        self.follower = follow_rollouts(self.service) if has_models else None

    @bentoml.on_startup
    def watch_for_sigterm(self) -> None:
        drain_on_sigterm(is_caller=False)

    @bentoml.api
    async def prepare(self, calls: list[bytes], ctx: bentoml.Context) -> list[bytes]:
        """One decoding step, in a subprocess that is stopped if the caller goes away."""
        cancelled = threading.Event()
        packed, turn = calls
        running = asyncio.wrap_future(
            self.decoders.submit(packed, cancelled, Turn(*json.loads(turn)))
        )
        try:
            while not (await asyncio.wait([running], timeout=CHECK_CALLER_EVERY_S))[0]:
                if await ctx.request.is_disconnected():
                    cancelled.set()
            return [running.result()]
        finally:
            cancelled.set()

    @bentoml.api
    async def stream(self, calls: list[bytes]) -> AsyncGenerator[str, None]:
        """ASCII JSON lines, the last saying how it ended: a hop keeps no framing and no error."""
        work, item = pickle.loads(calls[0])
        # A thread of its own: a live stream would hold one of the shared pool's for hours.
        loop, thread, pieces = asyncio.get_running_loop(), ThreadPoolExecutor(1), None
        try:
            pieces = work(item)
            while (piece := await loop.run_in_executor(thread, next, pieces, None)) is not None:
                yield json.dumps({"text": piece}) + "\n"
            yield json.dumps({"done": True}) + "\n"
        except Exception as error:
            yield json.dumps({"refusal": as_refusal("stream", error).to_problem()}) + "\n"
        finally:
            if close := getattr(pieces, "close", None):
                thread.submit(close)
            thread.shutdown(wait=False)

    @bentoml.on_shutdown
    def stop(self) -> None:
        self.decoders.close()
        if self.follower:
            self.follower.stop()


def modality_service(cls: type[Modality]) -> Any:
    """Declare a service, with a batchable API for each model that names it."""
    for model in models_of(cls.service):
        setattr(cls, model.name, batchable_api(model))
    service = declare(cls.service)(cls)
    service.add_asgi_middleware(CheckCaller)
    service.add_asgi_middleware(TraceRequests)
    service.add_asgi_middleware(Drain, reconnect_every=CALLS_PER_CONNECTION)
    return service
