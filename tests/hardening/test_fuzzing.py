"""FUZZ_SECONDS is the time for each parser; the API gets five times as long."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.hardening.fuzzers import NAMES
from tests.support.samples import saved, sign
from tests.support.server import running_server
from tests.support.upstream import recording_upstream

pytestmark = pytest.mark.long
SECONDS = int(os.environ.get("FUZZ_SECONDS", 60))
# Two refusals are 5xx by design: direct uploads with no S3, and a stream past `max_streams`.
CONFIG = """
[[operations]]
include-path-regex = "^/v1/uploads"
checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "501"]

[[operations]]
include-name = "POST /v1/streams"
checks.not_a_server_error.expected-statuses = ["2xx", "4xx", "503"]
"""
ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", NAMES)
def test_a_parser_raises_nothing_but_refusals(name, tmp_path):
    pytest.importorskip("atheris")
    (corpus := tmp_path / "corpus").mkdir()
    flags = [f"-max_total_time={SECONDS}", "-timeout=30", f"-artifact_prefix={tmp_path}/"]
    # A direct child would inherit pytest's peak memory, and libFuzzer would take it for its own.
    python = ["timeout", str(SECONDS + 300), sys.executable]
    command = [*python, "-m", "tests.hardening.fuzzers", name, corpus, *flags]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-1500:]
    print(name, done.stderr.splitlines()[-1])
    assert any(not path.name.startswith("seed") for path in corpus.iterdir()), "no coverage"


def test_no_request_is_a_server_error(tmp_path):
    """The allow-lists are empty, so no address that is made up is ever called."""
    with recording_upstream() as upstream:
        models = json.dumps({"hosted": {"base_url": upstream.url, "target": "gpt-4o"}})
        with running_server(tmp_path, models=models, default_model="hosted") as server:
            stored = server.http.post("/v1/files", files={"file": saved(sign("Open"))}).json()
            schema = server.http.get("/openapi.json").json()
            (tmp_path / "openapi.json").write_text(json.dumps(with_a_real_file(schema, stored)))
            (tmp_path / "schemathesis.toml").write_text(CONFIG)
            command = [
                Path(sys.executable).with_name("schemathesis"), "run", "openapi.json",
                "--url", server.url, "--checks", "not_a_server_error", "--max-redirects", "0",
                "--max-time", str(5 * SECONDS), "--request-timeout", "300", "--no-shrink",
                "--suppress-health-check", "all", "--no-color",
                # It answers until its stream ends.
                "--exclude-path", "/v1/streams/{stream_id}/events",
            ]  # fmt: skip
            done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
            print(done.stdout[-12_000:])
            assert done.returncode == 0, done.stderr
            assert server.http.post("/v1/prepare", data={"file_id": stored["file_id"]}).is_success


def with_a_real_file(schema, stored):
    """Otherwise nearly every form would end at `not_found`, before its other fields matter."""
    for operation in (one for path in schema["paths"].values() for one in path.values()):
        form = operation.get("requestBody", {}).get("content", {}).get("multipart/form-data", {})
        if "file_id" in (fields := form.get("schema", {}).get("properties", {})):
            fields["file_id"]["enum"] = [stored["file_id"]]
    return schema
