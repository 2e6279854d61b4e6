"""The BentoCloud file and the Modal app, against their own libraries. Neither is contacted."""

import subprocess
from pathlib import Path

import httpx
import modal
import pytest
import yaml
from bentoml._internal.cloud.schemas.schemasv2 import CreateDeploymentSchema
from bentoml._internal.utils.cattr import bentoml_cattr

from deploy.generate import generated_files
from shokado.specs.services import SERVICES
from tests.support.deploy import settings_from
from tests.support.samples import saved, sign
from tests.support.server import free_port
from tests.support.tasks import eventually

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
# Modal checks the name only when an app is deployed.
MODAL_GPUS = {"Image": "T4", "Audio": "T4", "Video": "H100", "Document": "A100-40GB"}


def test_the_generated_files_are_current():
    for path, text in generated_files().items():
        assert path.read_text("utf-8") == text, "run `python -m deploy.generate`"


def test_bentoml_reads_every_field_of_the_bentocloud_file():
    written = yaml.safe_load((DEPLOY / "bentocloud.yaml").read_text())
    deployment = bentoml_cattr.structure(written, CreateDeploymentSchema)
    # It drops a field that it does not know, and one that has its default.
    assert {"access_authorization": False} | bentoml_cattr.unstructure(deployment) == written
    assert deployment.services.keys() == SERVICES.keys()
    for name, service in deployment.services.items():
        gpu = SERVICES[name].gpu
        assert service.instance_type.startswith(f"gpu.{gpu.name}." if gpu else "cpu.")
        chosen = settings_from({one.name: one.value for one in deployment.envs + service.envs})
        assert (chosen.profile, chosen.models["internvl-2.5"].engine) == ("gpu", "lmdeploy")
    assert deployment.services["Video"].scaling.min_replicas == 0
    assert deployment.services["Worker"].scaling.min_replicas > 0, "no request would wake it"


@pytest.fixture
def modal_app():
    from deploy import modal_app

    return modal_app


def test_modal_gives_each_service_its_gpu_cores_and_memory(modal_app):
    assert isinstance(modal_app.app, modal.App)
    for name, needs in SERVICES.items():
        spec = modal_app.app._local_state.functions[f"{name}.*"]._spec_
        assert (spec.gpus, spec.cpu * 2) == (MODAL_GPUS.get(name), needs.cores)
        assert spec.memory == needs.memory_gib * 1024
        assert callable(getattr(modal_app, name)().serve.get_web_url)


@pytest.mark.filterwarnings("ignore:.*is executing locally")
def test_modals_classes_serve_a_request_when_run_locally(modal_app, configure, monkeypatch):
    ports, processes = {"Image": free_port(), "Gateway": free_port()}, []
    configure(
        service_secret="0123456789abcdef", service_urls=f"Image=http://127.0.0.1:{ports['Image']}"
    )

    def launch(*arguments, **options):
        processes.append(subprocess.Popen(*arguments, **options))
        return processes[-1]

    def answer():
        try:
            url, picture = f"http://127.0.0.1:{ports['Gateway']}", saved(sign("Open"))
            reply = httpx.post(f"{url}/v1/prepare", files={"file": picture}, timeout=300)
        except httpx.ConnectError:
            return None
        return reply.status_code != 503 and reply.json()

    monkeypatch.setattr(modal_app, "Popen", launch)
    monkeypatch.setattr(modal_app, "HOST", "127.0.0.1")
    try:
        for name, port in ports.items():
            monkeypatch.setattr(modal_app, "PORT", port)
            getattr(modal_app, name)().serve.local()
        assert eventually(answer, 400)["tokens"] == 414
    finally:
        for process in processes:
            process.terminate()
    assert [process.wait(120) for process in processes] == [0, 0]
