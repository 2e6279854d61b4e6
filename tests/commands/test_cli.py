import json
import subprocess
import sys

import pytest
from PIL import Image

from shokado.functions.tools import checkup
from tests.support.samples import pdf, saved, sign
from tests.support.speech import tone, wav


def shokado(*arguments):
    command = [sys.executable, "-m", "shokado", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_folder_is_prepared_and_one_bad_file_does_not_stop_it(tmp_path):
    inbox, out = tmp_path / "in", tmp_path / "in" / "out"
    (inbox / "more").mkdir(parents=True)
    (inbox / "a.jpg").write_bytes(saved(sign("a")))
    (inbox / "more" / "a.jpg").write_bytes(wav(tone(1)))
    (inbox / "b.pdf").write_bytes(pdf(["One page of text."]))
    (inbox / "empty.png").touch()
    run = shokado("prepare", inbox, "--target", "gemini-2.0", "--max-tokens", 600, "-o", out)
    assert run.returncode == 1 and "empty.png: empty:" in run.stderr
    assert "Traceback" not in run.stderr and run.stdout.count("tokens ->") == 3
    assert Image.open(out / "a.jpg" / "contact-sheet.jpg").width > 256
    assert (out / "a.jpg-2" / "audio-0001.wav").exists()
    assert "One page of text." in (out / "b.pdf" / "text.md").read_text()


def test_prepare_prints_json_through_a_server(tmp_path, server):
    (tmp_path / "a").write_bytes(saved(sign("a")))
    run = shokado("prepare", tmp_path / "a", "--json", "--server", server.url, "-o", tmp_path / "o")
    assert json.loads(run.stdout)["tokens"] == 414


def test_a_refusal_is_one_line(tmp_path):
    run = shokado("ask", tmp_path / "missing.pdf", "Why?")
    assert (run.returncode, run.stderr.count("\n")) == (1, 1) and "not_found" in run.stderr


def test_targets_are_listed():
    listed = {line.split()[0] for line in shokado("targets").stdout.splitlines()}
    assert listed >= {"claude-4", "claude-4.7", "gpt-5.5", "smolvlm2-500m", "whisper", "text"}


def test_doctor_tries_the_decoders():
    findings = json.loads(shokado("doctor", "--json").stdout)
    assert {found["group"] for found in findings} == {"decoder", "device", "model"}
    assert [f for f in findings if f["group"] == "decoder" and not f["works"]] == []


def test_importing_the_package_and_its_client_takes_nothing_heavy():
    code = "import sys, shokado; shokado.Client; shokado.prepare; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {"torch", "numpy", "PIL", "av", "bentoml", "transformers", "pymupdf", "pyvips", "cv2"}
    assert "shokado.client" in loaded and not heavy & loaded


def test_a_service_starts_without_a_model_framework():
    code = "import sys, shokado.bentos.gateway; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "bentoml" in loaded and not {"torch", "transformers", "onnxruntime", "sklearn"} & loaded


def test_a_table_is_queried_here_and_through_a_server(tmp_path, server):
    (table := tmp_path / "orders.csv").write_text(
        "shop;amount\nNorth;1,50\nSouth;2,25\nNorth;3,00\n"
    )
    sql = "SELECT shop, sum(amount) AS total FROM data GROUP BY 1 ORDER BY 1"
    for where in ([], ["--server", server.url]):
        result = json.loads(shokado("query", table, sql, "--json", *where).stdout)
        assert result["rows"] == [["North", 4.5], ["South", 2.25]]
        refused = shokado("query", table, f"SELECT * FROM read_csv('{table}')", *where)
        assert refused.returncode == 1 and "sees only the file's tables" in refused.stderr


@pytest.mark.model
def test_doctor_finds_no_fault_in_an_install_without_local_models(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    found = {one.name: (one.works, one.detail) for one in checkup.models(load=False)}
    assert found["local"][0] is None and found["ocr"] == (True, "PP-OCR")
