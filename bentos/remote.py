"""`Runners` that call the services. Verbs run on threads; their calls go out on the event loop."""

import asyncio
import json
import pickle
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

import bentoml

from shokado.bentos.audio import Audio
from shokado.bentos.batching import batch_size
from shokado.bentos.bentoml_private import client_at
from shokado.bentos.callee import Absent, Callee
from shokado.bentos.document import Document
from shokado.bentos.image import Image
from shokado.bentos.text import Text
from shokado.bentos.video import Video
from shokado.functions.runtime.decoders import Outcome, pack_call
from shokado.functions.runtime.runners import (
    Item,
    Model,
    Output,
    P,
    Postponed,
    R,
    Service,
    chunks,
    outputs_or_raise,
)
from shokado.functions.runtime.steps import check_cancelled, current_trace
from shokado.functions.runtime.turns import requester
from shokado.specs.refusals import Refusal
from shokado.specs.services import CALLEES
from shokado.specs.settings import settings

T = TypeVar("T")
CHECK_CANCELLED_EVERY_S = 0.2


class CallsServices:
    """The base of the two services that call others: `Gateway` and `Worker`."""

    image: Any = bentoml.depends(Image)
    audio: Any = bentoml.depends(Audio)
    video: Any = bentoml.depends(Video)
    document: Any = bentoml.depends(Document)
    text: Any = bentoml.depends(Text)


class ServiceRunners:
    """Make it on the caller's event loop, and use it from any other thread.

    With `may_postpone`, which suits tasks, a service that is expected back raises `Postponed`.
    """

    def __init__(self, caller: CallsServices, may_postpone: bool = False) -> None:
        self._may_postpone = may_postpone
        self._loop = asyncio.get_running_loop()
        clients = {name: getattr(caller, name.lower()).to_async for name in CALLEES}
        self._models = {name: Callee(name, client) for name, client in clients.items()}
        self._decoders = self._models | {
            name: Callee(f"{name}Prepare", client_at(url, clients[name].service))
            for name, url in settings().prepare_urls.items()
        }

    def decode(
        self, service: Service, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        callee = self._decoders[service]
        packed = pack_call(work, args, kwargs)
        call = callee.call("prepare", [packed, json.dumps(requester().turn(len(packed))).encode()])
        outcome: Outcome = pickle.loads(self._wait(callee, call)[0])
        current_trace().add(outcome.timings, outcome.counters)
        if outcome.refusal:
            raise outcome.refusal
        value: R = outcome.value
        return value

    def infer(self, model: Model[Item, Output], items: Sequence[Item]) -> list[Output]:
        outputs: list[Output] = []
        callee = self._models[model.service]
        # One batch at a time, so that a long file cannot hold up other callers' items.
        for batch in chunks(items, batch_size(model)):
            packed = [pickle.dumps(item, pickle.HIGHEST_PROTOCOL) for item in batch]
            call = callee.call(model.name, packed)
            outputs += outputs_or_raise([pickle.loads(o) for o in self._wait(callee, call)])
        return outputs

    def stream(
        self, service: Service, work: Callable[[Item], Iterator[str]], item: Item
    ) -> Iterator[str]:
        callee = self._models[service]
        received = callee.stream([pickle.dumps((work, item))])
        pending = ""
        try:
            while (chunk := self._wait(callee, _next(received))) is not None:
                *lines, pending = (pending + chunk).split("\n")
                for event in map(json.loads, lines):
                    if "refusal" in event:
                        raise Refusal.from_problem(event["refusal"])
                    if "done" in event:
                        return
                    yield event["text"]
            raise callee.not_answering()
        finally:
            asyncio.run_coroutine_threadsafe(received.aclose(), self._loop)

    def _wait(self, callee: Callee, call: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            while not wait([future], CHECK_CANCELLED_EVERY_S).done:
                check_cancelled()
            return future.result()
        except Absent as absence:
            if self._may_postpone and callee.is_worth_waiting_for():
                raise Postponed from None
            raise callee.absent(absence) from None
        finally:
            future.cancel()


async def _next(pieces: AsyncIterator[str]) -> str | None:
    return await anext(pieces, None)
