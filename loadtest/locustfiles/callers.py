"""Callers who each send their next request as soon as the last is answered."""

import itertools
import time

import gevent
from common import RUN, UPLOADS, Client, record
from locust import task
from locust.exception import StopUser

_answered = itertools.count(1)


class Caller(Client):
    @task
    def send(self):
        if (upload := next(UPLOADS, None)) is None:
            raise StopUser
        started, path = time.time(), f"/v1/{RUN['verb']}"
        result, error = None, "unfinished"
        try:
            result, error = self.call("POST", path, f"{path} {upload['medium']}", upload)
        finally:
            record(upload, started, result, error)
        if next(_answered) == len(RUN["uploads"]):
            gevent.spawn(self.environment.runner.quit)
