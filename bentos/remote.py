"""`Runners` that call the services. Verbs run on threads; their calls go out on the event loop."""

import asyncio
import json
import pickle
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

import aiohttp
import bentoml
from bentoml.exceptions import BentoMLException, ServiceUnavailable

from shokado.bentos.audio import Audio
from shokado.bentos.batching import batch_size
from shokado.bentos.declare import SECRET_HEADER
from shokado.bentos.document import Document
from shokado.bentos.image import Image
from shokado.bentos.text import Text
from shokado.bentos.video import Video
from shokado.functions.decoders import Outcome, pack_call
from shokado.functions.runners import Item, Model, Output, P, R, Service, chunks, outputs_or_raise
from shokado.functions.steps import check_cancelled, current_trace
from shokado.specs.refusals import Refusal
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
    """Make it on the caller's event loop, and use it from any other thread."""

    def __init__(self, caller: CallsServices) -> None:
        self._loop = asyncio.get_running_loop()
        self._clients = {
            name: getattr(caller, name.lower()).to_async
            for name in ("Image", "Audio", "Video", "Document", "Text")
        }
        if secret := settings().service_secret:
            for client in self._clients.values():
                client.default_headers[SECRET_HEADER] = secret

    def decode(
        self, service: Service, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        call = self._clients[service].call("prepare", [pack_call(work, args, kwargs)])
        outcome: Outcome = pickle.loads(self._wait(service, call)[0])
        current_trace().add(outcome.timings, outcome.counters)
        if outcome.refusal:
            raise outcome.refusal
        value: R = outcome.value
        return value

    def infer(self, model: Model[Item, Output], items: Sequence[Item]) -> list[Output]:
        outputs: list[Output] = []
        # One batch at a time, so that a long file cannot hold up other callers' items.
        for batch in chunks(items, batch_size(model)):
            packed = [pickle.dumps(item, pickle.HIGHEST_PROTOCOL) for item in batch]
            call = self._clients[model.service].call(model.name, packed)
            outputs += outputs_or_raise([pickle.loads(o) for o in self._wait(model.service, call)])
        return outputs

    def stream(
        self, service: Service, work: Callable[[Item], Iterator[str]], item: Item
    ) -> Iterator[str]:
        received = self._clients[service].call("stream", [pickle.dumps((work, item))])
        pending = ""
        try:
            while (chunk := self._wait(service, _next(received))) is not None:
                *lines, pending = (pending + chunk).split("\n")
                for event in map(json.loads, lines):
                    if "refusal" in event:
                        raise Refusal.from_problem(event["refusal"])
                    if "done" in event:
                        return
                    yield event["text"]
            raise _unavailable(service)
        finally:
            asyncio.run_coroutine_threadsafe(received.aclose(), self._loop)

    def _wait(self, service: Service, call: Coroutine[Any, Any, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(call, self._loop)
        try:
            while not wait([future], CHECK_CANCELLED_EVERY_S).done:
                check_cancelled()
            return future.result()
        except ServiceUnavailable:
            cause = f"The {service} service has more work than it can take."
            raise Refusal("overloaded", cause, "Try again shortly.") from None
        except TimeoutError:
            cause = f"The {service} service did not answer in time."
            raise Refusal("timeout", cause, "Send less, or submit it as a task.") from None
        except (aiohttp.ClientError, BentoMLException, OSError) as error:
            raise _unavailable(service) from error
        finally:
            future.cancel()


async def _next(pieces: AsyncIterator[str]) -> str | None:
    return await anext(pieces, None)


def _unavailable(service: Service) -> Refusal:
    return Refusal(
        "unavailable",
        f"The {service} service is not answering.",
        "Try again shortly. If it goes on, check that the service is running.",
    )
