import asyncio
import hashlib

import httpx
import numpy as np
import pytest

import shokado
from tests.support.samples import saved, sign
from tests.support.server import free_port
from tests.support.speech import tone, wav

PHOTO = saved(sign("Open"))
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
CUT_UPLOAD = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\nhalf of a fi'


@pytest.mark.parametrize(
    ("request_parts", "status", "code"),
    [
        ({"files": {"file": b""}}, 422, "empty"),
        ({"files": {"file": b"\x7fELF" + bytes(200)}}, 415, "unsupported_format"),
        ({"files": {"file": PHOTO[:200]}}, 422, "corrupt"),
        ({"files": {"file": bytes(2_000_001)}}, 413, "too_large"),
        ({"files": {"file": PHOTO}, "data": {"max_tokens": "many"}}, 400, "bad_request"),
        ({"files": {"file": PHOTO}, "data": {"target": "x"}}, 400, "unknown_target"),
        (
            {"files": {"file": PHOTO}, "data": {"max_tokens": "5", "target": "gpt-4o"}},
            422,
            "budget_too_small",
        ),
        ({"data": {"file_id": "../../a/path"}}, 404, "not_found"),
        ({}, 400, "bad_request"),
        ({"content": b"no parts", "headers": MULTIPART}, 400, "bad_request"),
        ({"content": CUT_UPLOAD, "headers": MULTIPART}, 400, "bad_request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_problem_and_the_server_goes_on(keyed, request_parts, status, code):
    response = keyed.http.post("/v1/prepare", **request_parts)
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["cause"] and response.json()["remedy"]
    assert keyed.http.post("/v1/prepare", files={"file": PHOTO}).status_code == 200
    assert list((keyed.home / "spool").iterdir()) == []


def test_the_client_gets_what_an_in_process_call_gives(server, tmp_path):
    (tmp_path / "sound.jpg").write_bytes(wav(tone(2)))
    sources = [PHOTO, tmp_path / "sound.jpg"]
    here = shokado.prepare(sources, "gemini-2.0", 400)
    with shokado.Client(server.url) as client:
        there = client.prepare(sources, "gemini-2.0", 400)
    assert (there.tokens, there.files, there.to_gemini()) == (
        here.tokens,
        here.files,
        here.to_gemini(),
    )
    assert np.array_equal(there.audio[0].log_mel(), here.audio[0].log_mel())


def test_concurrent_callers_each_get_their_own_result(server):
    async def widths():
        async with shokado.AsyncClient(server.url) as client:
            calls = [client.prepare(saved(sign("", size=(width, 30)))) for width in range(30, 230)]
            return [prepared.source.width for prepared in await asyncio.gather(*calls)]

    assert asyncio.run(widths()) == list(range(30, 230))


def test_the_client_retries_load_but_not_bad_input():
    def attempts_for(code):
        refusal, seen = shokado.Refusal(code, "Because.", "Do this."), []

        def answer(request):
            seen.append(PHOTO in request.read())
            headers = {"Retry-After": "0"}
            return httpx.Response(refusal.status, headers=headers, json=refusal.to_problem())

        client = shokado.Client(retries=2)
        client._http = httpx.Client(base_url="http://mock", transport=httpx.MockTransport(answer))
        with pytest.raises(shokado.Refusal, match=code):
            client.prepare(PHOTO)
        return seen

    assert (attempts_for("overloaded"), attempts_for("corrupt")) == ([True] * 3, [True])


def test_no_server_is_a_refusal_too():
    with pytest.raises(shokado.Refusal, match="shokado serve"):
        shokado.Client(f"http://127.0.0.1:{free_port()}", retries=0).prepare(PHOTO)


@pytest.mark.parametrize("path", ["/v1/prepare", "/v1/moderate", "/v1/files", "/v1/tasks"])
def test_a_refused_upload_is_deleted_at_once(server, path):
    def is_stored(content):
        return any(server.home.glob(f"blobs/*/*/{hashlib.sha256(content).hexdigest()}"))

    program, note = b"\x7fELF\2\1\1" + bytes(99) + path.encode(), f"A note for {path}.".encode()
    assert server.http.post(path, files={"file": program}).json()["code"] == "unsupported_format"
    assert not is_stored(program)

    file_id = server.http.post("/v1/files", files={"file": note}).json()["file_id"]
    refused = server.http.post(path, files=[("file", note), *[("file", program)] * 2])
    assert refused.is_client_error and not is_stored(program)
    assert server.http.post("/v1/prepare", data={"file_id": file_id}).is_success
