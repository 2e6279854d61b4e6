"""Uploads that arrive by the clock, however far behind the server is, and their results."""

import time

import gevent
from common import RUN, UPLOADS, Client, record
from locust import task
from locust.exception import StopUser


class Platform(Client):
    @task
    def one_day(self):
        began, following = time.time(), []
        for upload in UPLOADS:
            due = began + upload["at_s"]
            gevent.sleep(max(0, due - time.time()))
            following.append(gevent.spawn(self.follow, upload, due))
        gevent.joinall(following)
        gevent.spawn(self.environment.runner.quit)
        raise StopUser

    def follow(self, upload, due):
        """The clock runs from when it was due, so a late sender hides no delay."""
        state, error, accept_s = None, "unfinished", None
        try:
            state, error = self.call("POST", "/v1/tasks", "/v1/tasks", upload, kind=RUN["verb"])
            accept_s = time.time() - due
            while state and state["status"] in ("queued", "running"):
                error = "unfinished"
                if time.time() > due + RUN["timeout_s"]:
                    return
                path = f"/v1/tasks/{state['task_id']}?wait_s=30"
                state, error = self.call("GET", path, "/v1/tasks/{task_id}")
            if state and state["status"] != "done":
                error = f"{state['status']} {(state['error'] or {}).get('code')}"
        finally:
            record(upload, due, state and state["result"], error, accept_s=accept_s)
