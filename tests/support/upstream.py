"""An OpenAI-compatible server that records what it is sent."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 11, "completion_tokens": 3, "total_tokens": 14}
PIECES = ("It is ", "on page 2", ".")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetched.append(self.path)
        status, headers, body = self.server.files.get(self.path, (404, {}, b"{}"))
        self.answer(status, body, **headers)

    def do_POST(self):
        try:
            body = json.loads(self.rfile.read(int(self.headers["content-length"])))
            base = {"id": "upstream-1", "created": 1, "model": body["model"]}
        except (ValueError, KeyError, TypeError):
            self.answer(400, b'{"error": {"message": "Send a JSON object with a model."}}')
            return
        self.server.requests.append({"body": body, "headers": self.headers, "path": self.path})
        if body["model"] == "busy":
            error = {"error": {"message": "Slow down.", "type": "rate", "code": "their_code"}}
            self.answer(429, json.dumps(error).encode(), **{"Retry-After": "0"})
        elif "mm_processor_kwargs" in body and (error := self.server.rejects_settings):
            self.answer(422, json.dumps({"detail": error}).encode())
        elif body.get("stream"):
            chunks = [{"choices": [{"index": 0, "delta": {"content": p}}]} for p in PIECES]
            chunks.append({"choices": [], "usage": USAGE})
            events = [*(json.dumps(base | chunk) for chunk in chunks), "[DONE]"]
            text = "".join(f"data: {event}\n\n" for event in events)
            self.answer(200, text.encode(), "text/event-stream")
        else:
            message = {"role": "assistant", "content": "".join(PIECES)}
            if "tools" in body:
                call = {"name": "look_up", "arguments": "{}"}
                message["tool_calls"] = [{"id": "c1", "type": "function", "function": call}]
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            self.answer(200, json.dumps(base | {"choices": choices, "usage": USAGE}).encode())

    def send_error(self, code, *details):
        """An unknown method is a 405 at a vendor's, and the proxy passes the status on."""
        super().send_error(405 if code == 501 else code, *details)

    def answer(self, status, body, media_type="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": media_type, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def recording_upstream():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.fetched, server.files = [], [], {}
        server.rejects_settings = None
        server.address = f"127.0.0.1:{server.server_port}"
        server.url = f"http://{server.address}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
