"""No request and no file makes Shokado open another file or an address."""

import contextlib
import json

import av
import pytest

import shokado
from tests.support.references import NAMING, concat, listening, reference_movie, watching
from tests.support.samples import saved, sign
from tests.support.sniff import recording
from tests.support.upstream import recording_upstream

ROOT = {"Authorization": "Bearer root"}


@pytest.fixture
def private(tmp_path):
    (path := tmp_path / "private.mov").write_bytes(recording("mov", video="mpeg4"))
    return path


@pytest.mark.parametrize("name", NAMING)
def test_what_a_file_names_is_not_opened(guarded, private, name):
    with watching(private) as was_opened, listening() as (url, was_called):
        for place in (str(private), private.name, private.as_uri(), url):
            (bait := private.with_name(name)).write_bytes(NAMING[name](place))
            with contextlib.suppress(shokado.Refusal):
                shokado.prepare(bait, "gemini-2.0")
            assert guarded.prepare((name, bait.read_bytes()), target="gemini-2.0").status_code < 500
        assert not was_opened() and not was_called()


def test_the_baits_work_on_an_unguarded_ffmpeg(private):
    following = {"enable_drefs": "1", "use_absolute_path": "1"}
    for content, options in (concat(private.name), {}), (reference_movie(str(private)), following):
        (bait := private.with_name("bait")).write_bytes(content)
        with watching(private) as was_opened, av.open(str(bait), options=options):
            assert was_opened()


def requests_naming(place):
    def chat(part):
        return {"json": {"messages": [{"role": "user", "content": [part]}]}}

    photo = {"files": {"file": saved(sign("a"))}}
    logo = f'[[logos]]\nname = "a"\ncategory = "spam"\nexamples = [{json.dumps(place)}]\n'
    yield "/v1/prepare", {"data": {"file_id": place}}
    yield "/v1/prepare", {"json": {"file": place}}
    yield "/v1/prepare", {"data": {"target": place}} | photo
    yield "/v1/ask", {"data": {"model": place, "question": "What?"}} | photo
    yield "/v1/tasks", {"data": {"kind": "prepare", "callback_url": place}} | photo
    yield "/v1/streams", {"json": {"source": place}}
    yield (
        "/v1/moderations",
        {"json": {"input": [{"type": "image_url", "image_url": {"url": place}}]}},
    )
    yield "/v1/policy/check", {"json": {"source": logo}}
    yield "/v1/policy", {"json": {"source": logo}}
    for kind in ("image_url", "video_url", "audio_url"):
        yield "/v1/chat/completions", chat({"type": kind, kind: {"url": place}})
    for field in ("file_id", "file_data", "file_url"):
        yield "/v1/chat/completions", chat({"type": "file", "file": {field: place}})


def test_no_request_names_a_path_or_an_unlisted_address(guarded, private):
    with watching(private) as was_opened, listening() as (url, was_called):
        for place in (str(private), private.as_uri(), "../" * 20 + str(private), url):
            for path, content in requests_naming(place):
                response = guarded.http.post(path, headers=ROOT, **content)
                is_refused = 400 <= response.status_code < 500 and response.status_code != 405
                assert is_refused or (path == "/v1/policy/check" and "logo" in response.text), path
            # As a file's content or its name, it is only text.
            as_content = guarded.prepare((None, place.encode())).json()
            assert as_content["passages"][0]["text"] == place
            assert guarded.prepare((place, b"Plain words")).json()["format"] == "txt"
        assert not was_opened() and not was_called()
    assert private.read_bytes() == recording("mov", video="mpeg4")


def test_a_part_that_shokado_does_not_fit_cannot_name_media_to_the_upstream(guarded, private):
    """vLLM and lmdeploy fetch what a part names, and take several spellings of a picture."""
    guarded.engine.requests.clear()
    for part in (
        {"image_url": private.as_uri()},
        {"type": "input_image", "image_url": private.as_uri()},
        {"type": "image", "image": str(private)},
    ):
        body = {"messages": [{"role": "user", "content": [part]}]}
        assert guarded.http.post("/v1/chat/completions", json=body).status_code == 400
    assert guarded.engine.requests == []


def test_an_upstreams_redirect_is_not_followed(configure):
    with recording_upstream() as upstream, listening() as (url, was_called):
        answer = upstream.RequestHandlerClass.answer

        class Redirecting(upstream.RequestHandlerClass):
            def answer(self, *_):
                answer(self, 307, b"", Location=url)

        upstream.RequestHandlerClass = Redirecting
        configure(models=json.dumps({"up": {"base_url": upstream.url, "target": "text"}}))
        with pytest.raises(shokado.Refusal, match="answered 307"):
            shokado.ask(b"Plain words", "What?", model="up")
        assert not was_called()
