"""An OpenAI-compatible server that fails in the way that the model's name says."""

import contextlib
import json
import threading

from tests.support.upstream import Handler, recording_upstream

FAILURES = {
    "no-memory": (500, b'{"error": {"message": "CUDA out of memory."}}'),
    "crashed": (500, b"Internal Server Error"),
    "garbled": (200, b'{"choices": [{"message": null}]}'),
}


class Failing(Handler):
    def answer(self, status, body, media_type="application/json", **headers):
        model = self.server.requests[-1]["body"]["model"] if self.command == "POST" else None
        if model == "slow":
            self.think()
        elif model == "stalls":
            piece = {"choices": [{"index": 0, "delta": {"content": "It "}}]}
            super().answer(200, f"data: {json.dumps(piece)}\n\n".encode(), "text/event-stream")
            self.think()
        else:
            super().answer(*FAILURES.get(model, (status, body)), media_type, **headers)

    def think(self):
        """Until the caller hangs up, which is how a real engine learns that it can stop."""
        self.server.thinking.add(threading.get_ident())
        with contextlib.suppress(OSError):
            self.rfile.read(1)
        self.server.thinking.discard(threading.get_ident())


@contextlib.contextmanager
def failing_upstream():
    with recording_upstream() as server:
        server.RequestHandlerClass, server.thinking = Failing, set()
        yield server
