"""The entry service: the public API."""

import tomllib
from pathlib import Path
from typing import Any

import bentoml

from shokado.bentos.api.access import CheckAccess
from shokado.bentos.api.app import app
from shokado.bentos.api.route_labels import label_metrics_by_route
from shokado.bentos.api.shortcut import SubmitDirectly
from shokado.bentos.declare import service_options
from shokado.bentos.draining import ShedConnections, drain_on_sigterm
from shokado.bentos.observe import TraceRequests, observed, with_queue_depth
from shokado.bentos.remote import CallsServices, ServiceRunners
from shokado.bentos.worker import Worker


def _extra_packages(*names: str) -> list[str]:
    """BentoML reads a project's base dependencies, but not its extras."""
    project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
    listed = (package for name in names for package in project["optional-dependencies"][name])
    return [package for package in listed if not package.startswith("shokado")]


image = bentoml.images.Image(lock_python_packages=False)
# pyproject_toml() reads the working directory, and only a build runs from the checkout.
if Path(__file__).resolve().parents[1] == Path.cwd():
    image.pyproject_toml().python_packages(*_extra_packages("prepare", "server"))


@bentoml.service(
    image=image,
    # A missing service costs its own modality, not the gateway's readiness.
    runner_probe={"enabled": False},
    **service_options("Gateway"),
)
@bentoml.asgi_app(app, path="/")
class Gateway(CallsServices):
    # Never called: the two meet in the queue. This makes `bentoml serve` start it.
    worker: Any = bentoml.depends(Worker)

    @bentoml.on_startup
    async def connect(self) -> None:
        app.state.runners = observed(ServiceRunners(self))
        drain_on_sigterm(is_caller=True)

    async def __metrics__(self, page: str) -> str:
        return await with_queue_depth(page)


Gateway.add_asgi_middleware(ShedConnections)  # type: ignore[attr-defined]
Gateway.add_asgi_middleware(CheckAccess)  # type: ignore[attr-defined]
Gateway.add_asgi_middleware(TraceRequests)  # type: ignore[attr-defined]
Gateway.add_asgi_middleware(SubmitDirectly)  # type: ignore[attr-defined]
label_metrics_by_route()
