"""What the Locust files share. `python -m loadtest.run` writes the run that they read.

Importing Locust patches the standard library for gevent, so nothing else may import these files.
"""

import json
import os
import time
from pathlib import Path

from locust import HttpUser, events
from urllib3 import PoolManager

FOLDER = Path(os.environ["LOAD_TEST_FOLDER"])
RUN = json.loads((FOLDER / "run.json").read_text())
UPLOADS = iter(RUN["uploads"])

_outcomes = (FOLDER / "outcomes.jsonl").open("w", buffering=1)


class Client(HttpUser):
    abstract = True
    pool_manager = PoolManager(maxsize=4096)

    def on_start(self):
        if key := os.environ.get("SHOKADO_API_KEY"):
            self.client.headers["Authorization"] = f"Bearer {key}"

    def call(self, method, path, name, upload=None, **fields):
        """The answer's JSON and None, or None and what went wrong."""
        form = {name: (None, str(value)) for name, value in fields.items()}
        if upload:
            form |= {name: (None, str(value)) for name, value in upload["fields"].items()}
            if upload["file"]:
                form["file"] = ("upload", Path(upload["file"]).read_bytes())
        response = self.client.request(method, path, name, files=form, timeout=RUN["timeout_s"])
        if not response.status_code:
            return None, "no answer"
        try:
            body = response.json()
        except ValueError:
            return None, f"{response.status_code} not JSON"
        if response.ok:
            return body, None
        return None, f"{response.status_code} {body.get('code')}"


def record(upload, started, result, error, **more):
    """One upload's outcome. A verdict without one of its checks is fast, and is no success."""
    failed = [one["name"] for one in (result or {}).get("detectors", []) if one["error"]]
    error = error or (f"the {failed[0]} check failed" if failed else None)
    seconds = time.time() - started
    outcome = {"medium": upload["medium"], "started": started, "seconds": seconds, "error": error}
    outcome |= {"timings": (result or {}).get("timings", {}), **more}
    _outcomes.write(json.dumps(outcome) + "\n")
    events.request.fire(
        request_type="RESULT",
        name=upload["medium"],
        response_time=1000 * seconds,
        response_length=0,
        exception=error and RuntimeError(error),
    )
