"""The vendors' own SDKs through a real proxy, to an upstream that checks their types."""

import base64
import io
import json
import re

import anthropic
import openai
import pillow_heif
import pytest
from google import genai

from tests.support.conversations import block, encoded
from tests.support.office import run, word_file
from tests.support.samples import sign, slideshow
from tests.support.speech import speak, spoken
from tests.support.vendors import SAID

WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
MODELS = {
    "messages": "claude-sonnet-5",
    "responses": "gpt-5.5",
    "chat": "gpt-5.5",
    "gemini": "gemini-3.1-pro-preview",
}


@pytest.fixture(scope="module")
def files():
    heic = io.BytesIO()
    pillow_heif.from_pillow(sign("Open", size=(320, 240))).save(heic)
    clip = slideshow([sign("One", size=(320, 240)), sign("Two", "red", (320, 240))])
    lease = word_file(f"<w:p>{run('The deposit is 850 euros.')}</w:p>")
    return [(lease, WORD, "lease.docx"), (heic.getvalue(), "image/heic", "a.heic"),
            (clip, "video/mp4", "clip.mp4")]  # fmt: skip


def url_of(data, media_type):
    return f"data:{media_type};base64,{encoded(data)}"


def ask_messages(url, key, model, files, is_streamed, headers):
    content = [
        block(data, kind) | ({} if "image" in kind else {"title": name})
        for data, kind, name in files
    ]
    messages = [{"role": "user", "content": [*content, {"type": "text", "text": "How much?"}]}]
    client = anthropic.Anthropic(base_url=url, api_key=key, max_retries=0, default_headers=headers)
    if not is_streamed:
        return client.messages.create(model=model, max_tokens=9, messages=messages).content[0].text
    with client.messages.stream(model=model, max_tokens=9, messages=messages) as stream:
        return stream.get_final_text()


def openai_client(url, key, headers=None):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, default_headers=headers)


def ask_responses(url, key, model, files, is_streamed, headers):
    content = [
        {"type": "input_image", "image_url": url_of(data, kind), "detail": "auto"}
        if "image" in kind
        else {"type": "input_file", "file_data": url_of(data, kind), "filename": name}
        for data, kind, name in files
    ]
    asked = [{"role": "user", "content": [*content, {"type": "input_text", "text": "How much?"}]}]
    create = openai_client(url, key, headers).responses.create
    reply = create(model=model, input=asked, stream=is_streamed)
    return "".join(getattr(e, "delta", "") for e in reply) if is_streamed else reply.output_text


def ask_chat(url, key, model, files, is_streamed, headers):
    content = [
        {"type": "image_url", "image_url": {"url": url_of(data, kind)}}
        if "image" in kind
        else {"type": "file", "file": {"file_data": url_of(data, kind), "filename": name}}
        for data, kind, name in files
    ]
    asked = [{"role": "user", "content": [*content, {"type": "text", "text": "How much?"}]}]
    create = openai_client(url, key, headers).chat.completions.create
    reply = create(model=model, messages=asked, stream=is_streamed)
    if is_streamed:
        return "".join(chunk.choices[0].delta.content or "" for chunk in reply)
    return reply.choices[0].message.content


def ask_gemini(url, key, model, files, is_streamed, headers):
    parts = [genai.types.Part.from_bytes(data=data, mime_type=kind) for data, kind, _ in files]
    asked = {"model": model, "contents": [*parts, "How much?"]}
    with genai.Client(api_key=key, http_options={"base_url": url, "headers": headers}) as client:
        if is_streamed:
            return "".join(c.text or "" for c in client.models.generate_content_stream(**asked))
        return client.models.generate_content(**asked).text


def ask(api, proxy, files=(), is_streamed=False, key="theirs", model=None, **headers):
    headers = {f"X-{name}": value for name, value in headers.items()}
    headers |= {"X-Shokado-Key": "ours"} if key == "theirs" else {}
    call = globals()[f"ask_{api}"]
    return call(proxy.url, key, model or MODELS[api], files, is_streamed, headers)


SDK_ERRORS = (anthropic.APIError, openai.APIError, genai.errors.APIError)


@pytest.mark.parametrize("is_streamed", [False, True], ids=["plain", "streamed"])
@pytest.mark.parametrize("api", MODELS)
def test_a_word_file_a_heic_and_a_video_arrive_as_text_and_pictures(
    proxy, vendor, files, api, is_streamed
):
    assert ask(api, proxy, files, is_streamed) == SAID
    sent = vendor.requests[-1]
    text = json.dumps(sent.body)
    assert "The deposit is 850 euros." in text and "How much?" in text
    assert api == "gemini" or "File: lease.docx" in text
    kinds = re.findall(r'"(?:data:)?((?:image|video|application)/[\w.-]+)', text)
    assert len(kinds) >= 3 and set(kinds) <= {"image/jpeg", "image/png"}
    assert "theirs" in str(sent.headers) and "ours" not in str(sent.headers)


@pytest.mark.parametrize("api", MODELS)
def test_a_shokado_key_works_where_the_sdk_puts_it_and_goes_no_further(proxy, vendor, api):
    assert ask(api, proxy, key="ours") == SAID
    assert "ours" not in str(vendor.requests[-1].headers)
    with pytest.raises(SDK_ERRORS, match=r"401.*no valid key"):
        ask(api, proxy, key="wrong")


@pytest.mark.parametrize("fault", ["cut", "dropped"])
@pytest.mark.parametrize("api", MODELS)
def test_a_stream_that_is_cut_short_raises_in_the_sdk(proxy, api, fault):
    with pytest.raises(SDK_ERRORS, match="part of the way"):
        ask(api, proxy, is_streamed=True, Fault=fault)


@pytest.mark.parametrize(
    ("api", "field", "value"),
    [
        ("messages", "type", "api_error"),
        ("responses", "code", "unavailable"),
        ("gemini", "status", "UNAVAILABLE"),
    ],
)
def test_errors_have_each_apis_shape(proxy, api, field, value):
    with pytest.raises(SDK_ERRORS) as caught:
        ask(api, proxy, model="down")
    response = caught.value.response
    assert (response.status_code, response.json()["error"][field]) == (503, value)


def test_a_file_for_a_message_is_kept_and_one_for_a_batch_goes_on(proxy, vendor, files):
    client = openai_client(proxy.url, "ours")
    stored = client.files.create(file=("lease.docx", files[0][0]), purpose="user_data")
    assert (stored.object, stored.filename, stored.bytes) == (
        "file",
        "lease.docx",
        len(files[0][0]),
    )
    content = [{"type": "input_file", "file_id": id_} for id_ in (stored.id, "file-theirs")]
    client.responses.create(model="gpt-5.5", input=[{"role": "user", "content": content}])
    ours, theirs = vendor.requests[-1].body["input"][0]["content"]
    assert (ours["text"], theirs) == ("File: lease.docx\nThe deposit is 850 euros.", content[1])
    client.files.create(file=("jobs.jsonl", b'{"custom_id": "1"}'), purpose="batch")
    assert vendor.requests[-1].path == "/v1/files" and b"custom_id" in vendor.requests[-1].raw


def test_geminis_cache_goes_where_its_model_does(proxy, vendor):
    options = {"base_url": proxy.url, "headers": {"X-Shokado-Key": "ours"}}
    with genai.Client(api_key="theirs", http_options=options) as client:
        client.caches.create(model="paid-one", config={"contents": ["Terms."]})
    sent = vendor.requests[-1]
    assert (sent.body["model"], sent.headers["x-goog-api-key"]) == (
        "models/gemini-3-pro",
        "servers-own",
    )


def in_a_gemini_result(proxy, vendor, data, media_type):
    part = {"inlineData": {"mimeType": media_type, "data": encoded(data)}}
    result = {"functionResponse": {"name": "read", "response": {}, "parts": [part]}}
    body = {"contents": [{"role": "user", "parts": [result]}]}
    path = f"/v1beta/models/{MODELS['gemini']}:generateContent"
    proxy.http.post(path, json=body).raise_for_status()
    return vendor.requests[-1].body["contents"][0]["parts"][0]["functionResponse"]["parts"]


def test_frames_in_a_gemini_result_keep_their_price(proxy, vendor, files):
    parts = in_a_gemini_result(proxy, vendor, *files[2][:2])
    frames = [part for part in parts if part["inlineData"]["mimeType"].startswith("image/")]
    assert frames and all("mediaResolution" in frame for frame in frames)


def test_sound_in_a_gemini_result_becomes_its_words(proxy, vendor):
    [part] = in_a_gemini_result(proxy, vendor, speak("The train leaves at seven."), "audio/wav")
    assert b"train" in base64.b64decode(part["inlineData"]["data"])


def test_bare_samples_are_heard(proxy, vendor):
    samples = (32767 * spoken("The train leaves at seven.")).astype("<i2").tobytes()
    part = {"type": "input_audio", "data": encoded(samples)}
    part["format"] = {"type": "audio/pcm", "sample_rate": 16_000}
    body = {"model": "gpt-5.5", "input": [{"role": "user", "content": [part]}]}
    proxy.http.post("/v1/responses", json=body).raise_for_status()
    assert "train" in vendor.requests[-1].body["input"][0]["content"][0]["text"]


def test_the_results_of_a_batch_come_through_the_proxy(proxy, vendor):
    client = anthropic.Anthropic(base_url=proxy.url, api_key="boss", max_retries=0)
    list(client.messages.batches.results("msgbatch_1"))
    sent = vendor.requests[-1]
    assert sent.path == "/v1/messages/batches/msgbatch_1/results" and "boss" not in str(
        sent.headers
    )
