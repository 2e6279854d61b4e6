"""Everything that Shokado takes from BentoML's private modules, and why BentoML is pinned.

Importing this changes nothing. tests/bentos/test_bentoml_private.py checks each name, so run it
first when you move the pin.
"""

import functools
from typing import Any

import aiohttp
from _bentoml_impl.client import RemoteProxy  # type: ignore[import-untyped]
from _bentoml_sdk.io_models import IOMixin  # type: ignore[import-untyped]
from bentoml._internal.configuration.containers import BentoMLContainer
from bentoml._internal.context import server_context
from bentoml._internal.log import configure_server_logging
from bentoml._internal.marshal.dispatcher import CorkDispatcher, Optimizer
from bentoml._internal.server.http import instruments, traffic

from shokado.bentos.route_labels import MeasureByRoute
from shokado.bentos.timeouts import AnswerInTime
from shokado.specs.settings import settings


@functools.cache
def patch_bentoml() -> None:
    """Replace the parts that have no hook. Call it before an application is built."""
    traffic.TimeoutMiddleware = AnswerInTime  # type: ignore[misc, assignment]
    instruments.RunnerTrafficMetricsMiddleware = functools.partial(  # type: ignore[misc, assignment]
        MeasureByRoute, measure=instruments.RunnerTrafficMetricsMiddleware
    )
    _tune_batcher()
    # As shipped, it builds a JSON schema for every reply, which is a quarter of a call's time.
    once: Any = functools.cache(vars(IOMixin)["mime_type"].__func__)
    IOMixin.mime_type = classmethod(once)


def _tune_batcher() -> None:
    """Make the batcher suit models that take seconds.

    As shipped, it holds a lone request for as long as recent requests waited in the queue, so one
    burst slows every later request by seconds. It also runs its first nine items one by one.
    """
    refresh = Optimizer.trigger_refresh

    def refresh_with_short_wait(optimizer: Optimizer) -> None:
        refresh(optimizer)  # type: ignore[no-untyped-call]
        optimizer.wait = min(optimizer.wait, settings().max_batch_wait_ms / 1000)  # type: ignore[assignment]

    async def no_training(*_: object) -> None:
        return None

    Optimizer.trigger_refresh = refresh_with_short_wait  # type: ignore[method-assign]
    CorkDispatcher.train_optimizer = no_training  # type: ignore[method-assign, assignment]


def client_at(url: str, service: Any) -> Any:
    """An asyncio client for a service at another address than `bentoml.depends` gave it."""
    return RemoteProxy(url, service=service).to_async


def limit_connect_time(client: Any, seconds: float) -> None:
    client._session_manager._timeout = aiohttp.ClientTimeout(
        total=client.timeout, sock_connect=seconds
    )


def set_up_process(metrics_folder: str, service_urls: dict[str, str]) -> None:
    """What BentoML's supervisor arranges for a worker, before the service is imported."""
    configure_server_logging()  # type: ignore[no-untyped-call]
    BentoMLContainer.prometheus_multiproc_dir.set(metrics_folder)
    BentoMLContainer.remote_runner_mapping.set(service_urls)


def as_application(service: Any, is_entry: bool) -> Any:
    server_context.service_type = "entry_service" if is_entry else "service"
    server_context.service_name = service.name
    server_context.service_routes = [api.route for api in service.apis.values()]
    server_context.worker_index = 1
    # As `bentoml serve` labels the metrics of a checkout.
    server_context.bento_name, server_context.bento_version = service.name, "not available"
    return service.to_asgi(is_main=is_entry)
