"""The two images, built from their Dockerfiles and run as their own user."""

import base64
import os
import shutil

import pytest

import shokado
from tests.support.containers import BASE, WHEELS, Images
from tests.support.deploy import build_bento
from tests.support.docs import ROOT
from tests.support.moderation import encoded, scenery
from tests.support.pages import assert_serves_the_pages
from tests.support.samples import pdf, saved, sign, slideshow
from tests.support.speech import speak
from tests.support.upstream import recording_upstream

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root"),
]
KEY = "a-key-for-the-container"
LEASE = pdf(["The deposit is 500 euros."])


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    made = Images(tmp_path_factory.mktemp("images"))
    made.make_base()
    yield made
    shutil.rmtree(made.folder)


def users_of(server):
    return {one.uids().real for one in server.processes() if "python" in one.exe()}


def test_the_server_answers_every_modality(images):
    arguments = ["--arg", f"base_image={BASE}", "--arg", f"torch_index={not WHEELS}"]
    bento = build_bento(images.folder / "bentoml", *arguments)
    images.build("shokado-cpu", bento / "env/docker/Dockerfile", bento)
    with images.running("shokado-cpu", SHOKADO_API_KEYS=f"{KEY}:admin") as server:
        assert users_of(server) == {1034}
        assert server.http.get("/v1/targets").status_code == 401
        client = shokado.Client(server.url, api_key=KEY)
        assert client.prepare(saved(sign("Open"))).tokens == 414
        heard = client.prepare(speak("The meeting is on Monday morning."), target="text")
        assert "monday" in heard.text.lower()
        assert len(client.prepare(slideshow([sign("One", "red"), sign("Two", "blue")])).images) > 1
        assert "500 euros" in client.prepare(LEASE, target="text").text
        scan = pdf(["The deposit is 500 euros."], scanned=True)
        assert "500 euros" in client.prepare(scan, target="text").text
        assert "500" in client.ask(LEASE, "How much is the deposit?").answer
        judged = client.moderate(encoded(scenery(1)), text="See you at noon.")
        assert [run.error for run in judged.detectors if run.error] == []
        assert judged.verdict == "allow"
        server.http.headers["Authorization"] = f"Bearer {KEY}"
        assert_serves_the_pages(server)


def test_the_proxy_fits_a_file_for_its_upstream(images):
    dockerfile = ROOT / "deploy/proxy.Dockerfile"
    images.build("shokado-proxy", dockerfile, ROOT, f"--build-arg=BASE_IMAGE={BASE}")
    with (
        recording_upstream() as upstream,
        images.running(
            "shokado-proxy", "--upstream", upstream.url, "--target", "text", SHOKADO_API_KEYS=KEY
        ) as server,
    ):
        assert users_of(server) == {1034}
        file = {"file_data": f"data:application/pdf;base64,{base64.b64encode(LEASE).decode()}"}
        message = {"role": "user", "content": [{"type": "file", "file": file}]}
        body = {"model": "local", "messages": [message]}
        assert server.http.post("/v1/chat/completions", json=body).status_code == 401
        answer = server.http.post("/v1/chat/completions", json=body, headers={"x-shokado-key": KEY})
        assert answer.json()["choices"][0]["message"]["content"] == "It is on page 2."
        assert "500 euros" in str(upstream.requests[0]["body"]["messages"])
