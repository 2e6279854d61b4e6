"""One upstream for all four APIs. It holds each request to the types of the vendor's own SDK."""

import contextlib
import functools
import json
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pydantic import TypeAdapter

SAID = "It is 850 euros."


@dataclass
class Received:
    method: str
    path: str
    headers: object
    raw: bytes

    @property
    def body(self):
        return json.loads(self.raw)


@functools.cache
def _adapter(api):
    if api == "messages":
        from anthropic.types import MessageParam as kind
    elif api == "responses":
        from openai.types.responses import ResponseInputItemParam as kind
    else:
        from openai.types.chat import ChatCompletionMessageParam as kind
    return TypeAdapter(kind)


def walked(value):
    """Pydantic checks an `Iterable` only as it is read."""
    if isinstance(value, dict):
        return {name: walked(one) for name, one in value.items()}
    return [walked(one) for one in value] if isinstance(value, list | Iterator) else value


def check_types(api, body):
    if api == "gemini":
        from google.genai.types import Content

        for content in body["contents"]:
            Content.model_validate_json(json.dumps(content))
        return
    for message in body["input" if api == "responses" else "messages"]:
        if walked(_adapter(api).validate_python(message)) != message:
            raise ValueError("a message has a field that the SDK's types do not")


def api_of(path):
    marks = {"/messages": "messages", "/responses": "responses", "/chat/": "chat", ":": "gemini"}
    return next((api for mark, api in marks.items() if mark in path), None)


def messages_reply(model, block=None):
    """The whole reply, and the same as events."""
    block = block or {"type": "text", "text": SAID}
    is_call = block["type"] == "tool_use"
    usage = {"input_tokens": 11, "output_tokens": 3}
    stop = {"stop_reason": "tool_use" if is_call else "end_turn", "stop_sequence": None}
    whole = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "usage": usage}
    if is_call:
        start = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    else:
        start, delta = block | {"text": ""}, block | {"type": "text_delta"}
    return whole | stop | {"content": [block]}, [
        {"type": "message_start", "message": whole | {"content": []}},
        {"type": "ping"},
        {"type": "content_block_start", "index": 0, "content_block": start},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def responses_reply(model, item=None):
    content = [{"type": "output_text", "text": SAID, "annotations": []}]
    item = item or {"type": "message", "id": "msg_1", "role": "assistant", "content": content}
    whole = {"id": "resp_1", "object": "response", "model": model, "output": [item]}
    return whole, [
        {"type": "response.created", "response": whole | {"output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        *[{"type": "response.output_text.delta", "delta": SAID}] * (item["type"] == "message"),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def chat_reply(model):
    message = {"role": "assistant", "content": SAID}
    whole = {"id": "chat_1", "created": 1, "model": model}
    return whole | {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}, [
        whole | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        whole | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
        "[DONE]",
    ]


def gemini_reply(model):
    said = {"content": {"role": "model", "parts": [{"text": SAID}]}}
    end = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": "STOP"}
    return {"candidates": [end | said]}, [{"candidates": [said]}, {"candidates": [end]}]


REPLIES = {
    "messages": messages_reply,
    "responses": responses_reply,
    "chat": chat_reply,
    "gemini": gemini_reply,
}


def as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


class Handler(BaseHTTPRequestHandler):
    """The header `X-Fault` asks for `cut`, `dropped`, `stall` or `busy`, or for `unchecked`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(sent := Received(self.command, self.path, self.headers, raw))
        api, fault = api_of(self.path), self.headers.get("x-fault")
        if not (api and raw):
            is_batch = self.path.startswith("/v1/messages/batches/")
            more = {"results_url": f"{self.server.url}{self.path}/results"} if is_batch else {}
            return self.answer(200, {"path": self.path, **more})
        if fault == "busy":
            return self.answer(529, {"error": {"message": "Theirs."}}, {"Retry-After": "7"})
        body = sent.body
        try:
            if self.server.checks_types and fault != "unchecked":
                check_types(api, body)
        except ValueError as error:
            return self.answer(400, {"error": {"message": str(error)[:2000]}})
        if "token" in self.path.lower():
            return self.answer(200, {"input_tokens": 11, "totalTokens": 11})
        whole, events = self.server.reply(api, body)
        if body.get("stream") or ":stream" in self.path:
            return self.stream([*map(as_event, events)], fault)
        self.answer(200, whole)

    do_GET = do_DELETE = do_POST

    def answer(self, status, value, headers=None):
        body = json.dumps(value).encode()
        self.begin(status, "application/json", {"Content-Length": len(body), **(headers or {})})
        self.wfile.write(body)

    def begin(self, status, media_type, headers):
        self.send_response(status)
        for name, value in {"Content-Type": media_type, "X-Vendors-Own": "1", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def stream(self, events, fault):
        self.begin(200, "text/event-stream", {"Transfer-Encoding": "chunked"})
        faulty = {"cut": events[:1], "stall": events[:1], "dropped": [events[0], events[1][:-9]]}
        for event in faulty.get(fault, events):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
        self.close_connection = fault in ("stall", "dropped")
        if fault == "stall":
            with contextlib.suppress(OSError):
                self.rfile.read(1)
            self.server.hung_up.set()
        if not self.close_connection:
            self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def vendor_upstream(checks_types=True):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.checks_types, server.hung_up = [], checks_types, threading.Event()
        server.reply = lambda api, body: REPLIES[api](body.get("model"))
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.block_on_close = False
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
