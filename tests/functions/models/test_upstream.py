"""What `ask` sends an upstream, held to the types of OpenAI's SDK, and how it takes failures."""

import json

import pytest
from openai.types.chat.completion_create_params import CompletionCreateParams
from pydantic import TypeAdapter

import shokado
from shokado.functions.models.engines import reply_to
from shokado.functions.models.engines.catalog import find_model
from shokado.functions.models.engines.chat import Chat, Turn
from shokado.functions.runtime.runners import InProcess
from shokado.specs.parts import TextPart
from tests.support.samples import pdf, saved, sign, slideshow
from tests.support.speech import tone, wav
from tests.support.upstream import Handler, recording_upstream
from tests.support.vendors import walked

REQUEST = TypeAdapter(CompletionCreateParams)
QUESTION = "What is written?"


class Scripted(Handler):
    def do_POST(self):
        self.server.requests.append(
            json.loads(self.rfile.read(int(self.headers["content-length"])))
        )
        status, body, headers = self.server.script.pop(0) if self.server.script else said("Red.")
        self.answer(
            status, (body if isinstance(body, str) else json.dumps(body)).encode(), **headers
        )


def said(content, finish_reason="stop", **more):
    choice = {"message": {"content": content, **more}, "finish_reason": finish_reason}
    return 200, {"choices": [choice]}, {}


def failed(status, message, **headers):
    return status, {"error": {"message": message}}, headers


@pytest.fixture
def upstream(configure):
    with recording_upstream() as server:
        server.RequestHandlerClass, server.script = Scripted, []
        entry = {"base_url": server.url}
        models = {"*": entry, "qwen3-vl:8b": entry | {"video_clips": False}}
        configure(models=json.dumps(models))
        yield server


def video(shots):
    return slideshow([sign(str(n), size=(320, 240)) for n in range(shots)], 1)


@pytest.mark.parametrize(
    ("model", "limit"),
    [
        ("gpt-5.5", "max_completion_tokens"),
        ("claude-sonnet-5", "max_tokens"),
        ("gemini-3.1-pro-preview", "max_tokens"),
    ],
)
def test_a_hosted_model_is_sent_only_what_the_sdk_knows(upstream, model, limit):
    files = [saved(sign("a")), pdf(["A page."]), video(2), *[wav(tone(1))] * ("gemini" in model)]
    shokado.ask(files, QUESTION, model)
    [request] = upstream.requests
    assert walked(REQUEST.validate_python(request)) == request
    assert request.keys() - {"tools"} == {"model", "messages", limit}
    assert request[limit] >= 4096, "a reasoning model needs room before its first word"


@pytest.mark.parametrize(
    ("answer", "code", "is_retryable", "wait_s"),
    [
        (said("", "length"), "empty_answer", False, None),
        (said(None), "empty_answer", False, None),
        (said(None, refusal="I cannot help with that."), "model_refused", False, None),
        (said("Well", "content_filter"), "model_refused", False, None),
        (failed(529, "Overloaded", **{"Retry-After": "7"}), "overloaded", True, 7),
        (failed(429, "insufficient_quota"), "quota_exceeded", False, None),
    ],
)
def test_no_failure_passes_for_an_answer(upstream, answer, code, is_retryable, wait_s):
    upstream.script = [answer]
    with pytest.raises(shokado.Refusal) as caught:
        shokado.ask(saved(sign("a")), QUESTION, "gpt-5.5")
    refusal = caught.value
    assert (refusal.code, refusal.retryable, refusal.retry_after_s) == (code, is_retryable, wait_s)
    assert shokado.ask(saved(sign("a")), QUESTION, "gpt-5.5").answer == "Red."


def test_an_answer_that_was_cut_says_so(upstream):
    upstream.script = [said("The sign is", "length")]
    answer = shokado.ask(saved(sign("a")), QUESTION, "gpt-5.5")
    assert "answer_cut" in [degradation.code for degradation in answer.degradations]


def test_a_stream_without_its_last_event_is_an_error(upstream):
    upstream.script = [(200, 'data: {"choices": [{"delta": {"content": "It "}}]}\n\n', {})]
    chat, heard = Chat(find_model("gpt-5.5")[1], [Turn("user", [TextPart(text="Hello")])]), []
    with pytest.raises(shokado.Refusal, match="part of the way"):
        reply_to(chat, InProcess(), on_text=heard.append)
    assert heard == ["It "]


def test_the_output_limit_takes_the_name_that_the_server_asks_for(upstream):
    upstream.script = [failed(400, "Unsupported parameter. Use 'max_completion_tokens' instead.")]
    assert shokado.ask(saved(sign("a")), QUESTION, "claude-sonnet-5").answer == "Red."
    assert ["max_tokens" in request for request in upstream.requests] == [True, False]


def parts_sent(upstream, kind):
    content = upstream.requests[-1]["messages"][-1]["content"]
    return [part[kind]["url"] for part in content if part["type"] == kind]


def test_vllm_gets_clips_of_at_most_32_frames_and_no_settings(upstream):
    options = {"sampling": "uniform", "frames": 40}
    shokado.ask(video(40), QUESTION, "Qwen/Qwen3-VL-8B-Instruct", **options)
    assert [url.count(",") for url in parts_sent(upstream, "video_url")] == [32, 8]
    assert "mm_processor_kwargs" not in upstream.requests[-1]


def test_a_server_that_takes_no_clips_gets_pictures_within_the_budget(upstream):
    options = {"sampling": "uniform", "frames": 12, "max_tokens": 500}
    answer = shokado.ask(video(12), QUESTION, "qwen3-vl:8b", **options)
    assert 64 * len(parts_sent(upstream, "image_url")) <= answer.tokens <= 500
    assert parts_sent(upstream, "image_url") and not parts_sent(upstream, "video_url")


def test_a_setting_that_vllm_rejects_names_the_flag(upstream):
    upstream.script = [failed(400, "Per-request mm_processor_kwargs are not allowed.")]
    with pytest.raises(shokado.Refusal, match="--trust-request-mm-kwargs"):
        shokado.ask(saved(sign("a")), QUESTION, "gemma-4", max_tokens=100)


NOT_WITH_REASONING = failed(400, "Function tools with reasoning_effort are not supported.")


def test_tools_are_kept_for_a_model_that_takes_them_without_reasoning(upstream):
    upstream.script = [NOT_WITH_REASONING]
    answer = shokado.ask(saved(sign("a")), QUESTION, "gpt-5.6")
    request = upstream.requests[-1]
    assert request["tools"] and walked(REQUEST.validate_python(request)) == request
    assert (request["reasoning_effort"], answer.degradations) == ("none", [])


def test_an_answer_without_the_tools_says_so(upstream):
    upstream.script = [NOT_WITH_REASONING, failed(400, "reasoning_effort cannot be 'none'.")]
    answer = shokado.ask(saved(sign("a")), QUESTION, "gpt-5.6")
    assert not upstream.requests[-1].keys() & {"tools", "reasoning_effort"}
    assert [note.code for note in answer.degradations] == ["tools_refused"]


@pytest.mark.parametrize("name", ["reasoning", "reasoning_content"])
def test_reasoning_goes_back_under_its_own_name(upstream, name):
    call = {"id": "a", "function": {"name": "look_closer", "arguments": "{}"}}
    upstream.script = [said(None, "tool_calls", tool_calls=[call], **{name: "Too small."})]
    shokado.ask(saved(sign("a")), QUESTION, "gpt-5.5")
    called = upstream.requests[-1]["messages"][1]
    assert {key: called[key] for key in called if key.startswith("reason")} == {name: "Too small."}
