"""Shokado on Modal: `modal deploy deploy/modal_app.py`. See docs/deployment.md for its secret.

Each class runs one service as any other deployment does, with its own batcher. `modal.batched`
allows a class one method, and a service has several models on one GPU, and streams beside them.
"""

import os
import sys
from subprocess import Popen
from typing import Any

import modal

from shokado.bentos import packaging
from shokado.specs.services import CALLEES, SERVICES
from shokado.specs.settings import settings

HOST, PORT = "0.0.0.0", 3000
MODELS_FOLDER = "/models"
SOURCE_FOLDER = "/root"  # Modal puts it on Python's path.
SECRET_KEYS = ("API_KEYS", "SERVICE_SECRET", "SERVICE_HEADERS", "DATABASE_URL", "S3_BUCKET")
COLD_START_S = 1800
IDLE_S = 600
# Modal scales on requests, and a worker gets none.
WORKERS = 2

app = modal.App("shokado")
models = modal.Volume.from_name("shokado-models", create_if_missing=True)
secret = modal.Secret.from_name("shokado", required_keys=[f"SHOKADO_{k}" for k in SECRET_KEYS])


def build_image() -> modal.Image:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    image = modal.Image.debian_slim(python)
    if not modal.is_local():  # A container imports this file again, with no checkout beside it.
        return image
    variables = packaging.gpu_settings() | {
        "HF_HOME": MODELS_FOLDER,
        "SHOKADO_PRELOAD_MODELS": "all",
        # Containers have no address of their own, so a stream's calls could not find its gateway.
        "SHOKADO_MAX_STREAMS": "0",
    }
    image = image.run_commands(packaging.configure_uv(packaging.BuildArguments(device="gpu")))
    image = image.uv_pip_install(*packaging.requirements("gpu")).env(variables)
    # As in a Bento, the three linked folders lie beside the package.
    links = ["bentos", "functions", "specs"]
    for folder in ("shokado", *links):
        left_out = ["**/__pycache__", *(links if folder == "shokado" else [])]
        source, place = packaging.CHECKOUT / folder, f"{SOURCE_FOLDER}/{folder}"
        image = image.add_local_dir(source, place, ignore=left_out)
    return image


image = build_image()


def service(cls: type) -> Any:
    name, limits = cls.__name__, settings()
    needs = SERVICES[name]
    # Modal holds what is past this, so the gateway must take enough to fill its own queue.
    most_calls = limits.max_running_requests + limits.max_waiting_requests
    return app.cls(
        image=image,
        secrets=[secret],
        env=packaging.core_settings(needs.cores),
        volumes={MODELS_FOLDER: models},
        gpu=needs.gpu.modal if needs.gpu else None,
        cpu=needs.cores / 2,  # Modal counts physical cores, each of two threads.
        memory=needs.memory_gib * 1024,
        min_containers=WORKERS if name == "Worker" else needs.min_replicas,
        max_containers=WORKERS if name == "Worker" else needs.max_replicas,
        scaledown_window=IDLE_S,
        timeout=int(limits.request_timeout_s) + 60,
        startup_timeout=COLD_START_S,
    )(modal.concurrent(max_inputs=most_calls, target_inputs=needs.concurrency)(cls))


class Process:
    def command(self) -> list[str]:
        launch = [sys.executable, "-c", "from shokado.cli import main; main()", "serve"]
        return [*launch, "--service", type(self).__name__, "--host", HOST, "--port", str(PORT)]

    def variables(self) -> dict[str, str]:
        return dict(os.environ)

    @modal.enter()
    def start(self) -> None:
        self.process = Popen(self.command(), env=self.variables())

    @modal.exit()
    def drain(self) -> None:
        self.process.terminate()
        self.process.wait()


class Inner(Process):
    # Modal's proxy turns strangers away before they can wake a GPU.
    @modal.web_server(PORT, startup_timeout=COLD_START_S, requires_proxy_auth=True)
    def serve(self) -> None:
        pass


class Caller:
    def variables(self) -> dict[str, str]:
        urls = settings().service_urls or {
            name: globals()[name]().serve.get_web_url() for name in CALLEES
        }
        pairs = ",".join(f"{name}={url}" for name, url in urls.items())
        return os.environ | {"SHOKADO_SERVICE_URLS": pairs}


@service
class Gateway(Caller, Process):
    @modal.web_server(PORT, startup_timeout=COLD_START_S)
    def serve(self) -> None:
        pass


@service
class Worker(Caller, Inner):
    pass


@service
class Image(Inner):
    pass


@service
class Audio(Inner):
    pass


@service
class Video(Inner):
    pass


@service
class Document(Inner):
    pass


@service
class Text(Inner):
    pass
