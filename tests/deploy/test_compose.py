"""The compose files, as `docker compose config` reads them. That needs no container engine."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from shokado.bentos.packaging import gpu_settings
from shokado.specs.services import CALLEES, SERVICES
from tests.support.deploy import settings_from
from tests.support.tools import program

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"


def make_keys(*arguments):
    return subprocess.run([sys.executable, DEPLOY / "keys.py", *arguments], capture_output=True)


def config(folder, *files):
    for file in (*files, "gpu-settings"):
        shutil.copy(DEPLOY / "compose" / file, folder)
    command = [program("docker-compose"), *(f"--file={file}" for file in files), "config"]
    command += ["--format=json"]
    return subprocess.run(command, cwd=folder, env={}, capture_output=True, text=True)


@pytest.fixture
def folder(tmp_path):
    assert make_keys("--stores", tmp_path / ".env").returncode == 0
    return tmp_path


def test_every_service_finds_the_others_and_the_stores(folder):
    (folder / "settings.env").write_text("SHOKADO_MAX_PAGES=7\n")
    containers = json.loads(config(folder, "compose.yaml").stdout)["services"]
    for name in SERVICES:
        container = containers[name.lower()]
        assert container["command"][:4] == ["shokado", "serve", "--service", name]
        chosen = settings_from(container["environment"])
        assert chosen.service_urls == {one: f"http://{one.lower()}:3000" for one in CALLEES}
        stores = [chosen.database_url, chosen.s3_endpoint, f"//{chosen.kafka_servers[0]}"]
        assert {urlsplit(url).hostname for url in stores} == container["depends_on"].keys()
        assert (len(chosen.service_secret), chosen.max_pages) == (64, 7)
        assert bool(chosen.api_keys) == (name == "Gateway")
    published = {
        name: one["ports"][0]["host_ip"] for name, one in containers.items() if "ports" in one
    }
    assert published == {"gateway": "127.0.0.1", "s3": "127.0.0.1"}


def test_with_a_gpu_every_service_sees_the_same_one_and_loads_in_4_bits(folder):
    containers = json.loads(config(folder, "compose.yaml", "gpu.yaml").stdout)["services"]
    for name in SERVICES:
        [device] = containers[name.lower()]["deploy"]["resources"]["reservations"]["devices"]
        assert (containers[name.lower()]["image"], device["count"]) == ("shokado:gpu", 1)
        variables = containers[name.lower()]["environment"]
        assert gpu_settings().items() <= variables.items()
        assert settings_from(variables).models["internvl-2.5"].model.endswith("AWQ")
        assert settings_from(variables).service_urls, "compose.yaml's own variables are kept"


def test_your_own_models_replace_those_for_a_gpu(folder):
    (folder / "settings.env").write_text("SHOKADO_MODELS={}\n")
    containers = json.loads(config(folder, "compose.yaml", "gpu.yaml").stdout)["services"]
    assert containers["gateway"]["environment"]["SHOKADO_MODELS"] == "{}"


def test_it_does_not_start_without_keys(tmp_path):
    result = config(tmp_path, "compose.yaml")
    assert result.returncode != 0 and "deploy/keys.py" in result.stderr


def test_keys_are_private_new_and_never_overwritten(folder):
    first = (folder / ".env").read_text()
    assert (folder / ".env").stat().st_mode & 0o777 == 0o600
    assert make_keys(folder / ".env").returncode == 1
    assert (folder / ".env").read_text() == first
    make_keys(folder / "other.env")
    lines = (folder / "other.env").read_text().split()
    assert len(lines) == 2 and not set(lines) & set(first.split())
