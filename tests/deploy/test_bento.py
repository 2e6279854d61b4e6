"""`bentoml build`, and the Bento that it makes, served away from the checkout."""

import os
import re
import site
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest
import yaml

from tests.support.deploy import build_bento
from tests.support.pages import assert_serves_the_pages
from tests.support.samples import saved, sign
from tests.support.server import free_port, launched_server, running_server, wait_until_ready
from tests.support.tasks import eventually

ROOT = Path(__file__).resolve().parents[2]
SCRIPTS = Path(sys.executable).parent
PICTURE = saved(sign("Open"))
DECLARED = {
    "Gateway": ("4", None),
    "Worker": ("4", None),
    "Image": ("8", "nvidia-tesla-t4"),
    "Audio": ("16", "nvidia-tesla-t4"),
    "Video": ("32", "nvidia-tesla-h100"),
    "Document": ("16", "nvidia-tesla-a100"),
    "Text": ("4", None),
}


@pytest.fixture(scope="module")
def bento(tmp_path_factory):
    return build_bento(tmp_path_factory.mktemp("store"))


def test_each_service_declares_its_cores_and_gpu():
    from shokado.bentos.gateway import Gateway

    declared = {
        name: (service.config["resources"]["cpu"], service.config["resources"].get("gpu_type"))
        for name, service in Gateway.all_services().items()
    }
    assert declared == DECLARED


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """As in the image, it has the dependencies and no Shokado."""
    env = tmp_path_factory.mktemp("env")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", env], check=True)
    [packages] = env.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(os.linesep.join(site.getsitepackages()))
    probe = [env / "bin/python", "-c", "import shokado.cli"]
    assert subprocess.run(probe, cwd=env, capture_output=True).returncode == 1
    return env / "bin/python"


def uv_settings(bento, folder):
    """Run the Dockerfile's own line that writes them."""
    dockerfile = (bento / "env/docker/Dockerfile").read_text()
    [line] = re.findall(r"^RUN +(mkdir -p /etc/uv.*)", dockerfile, re.M)
    subprocess.run(line.replace("/etc/uv", str(folder)), shell=True, check=True)
    return tomllib.loads((folder / "uv.toml").read_text())


def test_it_lists_each_service_with_its_cores_and_gpu(bento):
    services = yaml.safe_load((bento / "bento.yaml").read_text())["services"]
    resources = {service["name"]: service["config"]["resources"] for service in services}
    assert {name: (r["cpu"], r.get("gpu_type")) for name, r in resources.items()} == DECLARED


def test_the_cpu_image_has_the_tested_versions_and_no_cuda(bento, tmp_path):
    packages = (bento / "env/python/requirements.txt").read_text().split()
    assert {"torch", "confluent-kafka", "boto3", "pymupdf"} <= set(packages)
    assert not [name for name in packages if name.startswith(("lmdeploy", "pytest", "shokado"))]
    chosen = uv_settings(bento, tmp_path)
    assert chosen["pip"] == {"torch-backend": "cpu"}
    assert chosen["constraint-dependencies"] == (ROOT / "constraints.txt").read_text().split()


def test_the_gpu_image_has_lmdeploy_and_leaves_torch_to_it(tmp_path):
    bento = build_bento(tmp_path, "--arg", "device=gpu")
    assert "lmdeploy==0.18.0" in (bento / "env/python/requirements.txt").read_text().split()
    chosen = uv_settings(bento, tmp_path)
    assert "pip" not in chosen
    assert not [pin for pin in chosen["constraint-dependencies"] if pin.startswith("torch==")]


@pytest.mark.long
def test_the_gpu_images_packages_can_be_installed_together(tmp_path):
    bento = build_bento(tmp_path, "--arg", "device=gpu")
    uv_settings(bento, tmp_path)
    options = ["--config-file", tmp_path / "uv.toml", "--python-platform", "x86_64-manylinux_2_36"]
    command = [SCRIPTS / "uv", "pip", "compile", *options, bento / "env/python/requirements.txt"]
    resolved = dict(
        re.findall(r"^([\w-]+)==(\S+)", subprocess.check_output(command, text=True), re.M)
    )
    assert {"lmdeploy", "timm", "torchvision", "triton"} <= resolved.keys()
    assert "onnxruntime-gpu" in resolved and "onnxruntime" not in resolved
    assert not [name for name in resolved if name.endswith("cu13")]
    assert tuple(map(int, resolved["torch"].split(".")[:2])) <= (2, 12)


def test_the_images_command_runs_one_service(bento, python, tmp_path):
    [target] = re.findall(
        r"ln -s \$BENTO_PATH/(\S+)", (bento / "env/docker/Dockerfile").read_text()
    )
    assert os.access(bento / target, os.X_OK)
    (link := tmp_path / "shokado").symlink_to(bento / target)
    command = [python, link, "serve", "--service", "Image"]
    options = {"service_secret": "0123456789abcdef", "preload_models": "decoders"}
    with launched_server(tmp_path, command, free_port(), options) as image:
        wait_until_ready(image)
        assert len(image.processes()) == 2, "its decoder found the code too"


def test_it_serves_guards_its_services_and_drains(bento, python, tmp_path):
    command = [python, "-m", "bentoml", "serve", bento]
    with running_server(tmp_path, command, drain_s=300, drain_notice_s=0) as server:
        assert server.http.post("/v1/prepare", files={"file": PICTURE}).json()["tokens"] == 414
        assert_serves_the_pages(server)

        # No secret was set, and yet another process on this machine cannot call them.
        listening = {one.laddr for one in server.processes()[0].net_connections("unix")}
        inner = [path for path in listening if path.endswith(".sock")]
        assert len(inner) == 6
        for path in inner:
            with httpx.Client(transport=httpx.HTTPTransport(uds=path), timeout=300) as http:
                assert http.post("http://inner/prepare").status_code == 403

        # Every service gets SIGTERM at once, and this request has yet to make its first call.
        request = server.http.build_request("POST", "/v1/prepare", files={"file": PICTURE})
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        with socket.create_connection((request.url.host, request.url.port), 300) as upload:
            upload.sendall(
                f"POST /v1/prepare HTTP/1.1\r\nExpect: 100-continue\r\n{head}\r\n".encode()
            )
            assert b" 100 " in upload.recv(1000)
            [worker] = [one for one in server.processes() if "Worker" in one.cmdline()]
            server.terminate()
            eventually(lambda: not worker.is_running() or worker.status() == "zombie", 300)
            upload.sendall(request.read())
            answer = upload.makefile("rb").read()
        assert answer.startswith(b"HTTP/1.1 200") and b'"tokens":414' in answer
        assert server.process.wait(120) == 0
