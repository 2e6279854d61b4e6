"""The blocking client."""

import itertools
import math
import time
from collections.abc import Iterator
from typing import Any, Self, TypeVar

import httpx

from shokado.client import calls, transport
from shokado.client.calls import AboutStream, AboutTask, Call, FileId, Source, Sources
from shokado.client.direct import DirectUpload
from shokado.specs.moderation import Moderation
from shokado.specs.options import DEFAULT_TARGET, DocumentMode
from shokado.specs.refusals import Refusal
from shokado.specs.results import Answer, Hit, Prepared
from shokado.specs.reviews import Claim, Order, Review, ReviewLog, ReviewQueue, Ruling
from shokado.specs.streams import PushedFrame, StreamEvent, StreamState
from shokado.specs.tasks import Status, Task, TaskKind, TaskList

T = TypeVar("T")


class Client:
    """A Shokado server's verbs. `api_key` defaults to SHOKADO_API_KEY; `timeout` is in seconds."""

    def __init__(
        self,
        url: str = transport.DEFAULT_URL,
        api_key: str | None = None,
        timeout: float = transport.DEFAULT_TIMEOUT_S,
        retries: int = transport.DEFAULT_RETRIES,
    ) -> None:
        self._http = httpx.Client(**transport.http_options(url, api_key, timeout))
        self._retries = retries

    def prepare(
        self,
        source: Sources,
        target: str = DEFAULT_TARGET,
        max_tokens: int | None = None,
        question: str | None = None,
        **options: Any,
    ) -> Prepared:
        named = {"target": target, "max_tokens": max_tokens, "question": question}
        return self._send(calls.prepare(source, **named, **options))

    def ask(
        self,
        source: Sources,
        question: str,
        model: str | None = None,
        max_tokens: int | None = None,
        mode: DocumentMode | None = None,
        **options: Any,
    ) -> Answer:
        named = {"question": question, "model": model, "max_tokens": max_tokens, "mode": mode}
        return self._send(calls.ask(source, **named, **options))

    def ask_stream(self, source: Sources, question: str, **options: Any) -> Iterator[str | Answer]:
        """The answer's text piece by piece, then the whole `Answer`. It is not retried."""
        try:
            call = calls.ask(source, question=question, stream=True, **options)
            with call.request() as request, self._http.stream(**request) as response:
                if not response.is_success:
                    response.read()
                    raise transport.as_refusal(response)
                for line in response.iter_lines():
                    if isinstance(event := transport.read_event(line), dict):
                        yield Answer.model_validate(event)
                        return
                    if event:
                        yield event
        except httpx.HTTPError as error:
            raise transport.as_refusal(error) from error
        raise transport.stream_cut()

    def search(
        self, source: Source, question: str, k: int = 5, password: str | None = None
    ) -> list[Hit]:
        return self._send(calls.search(source, question=question, k=k, password=password))

    def moderate(
        self,
        source: Source | None = None,
        text: str | None = None,
        context: dict[str, Any] | None = None,
    ) -> Moderation:
        return self._send(calls.moderate(source, text=text, context=context))

    def upload(self, source: Source, direct: bool = False) -> FileId:
        """Store a file for several calls. `direct` sends it to the server's bucket, if any."""
        if not direct:
            return self._send(calls.upload(source))
        upload = DirectUpload(source)
        try:
            ticket = self._send(upload.ticket_call())
        except Refusal as refusal:
            if refusal.code != "not_installed":
                raise
            return self._send(calls.upload(upload.source))
        upload.put(ticket, self._http.timeout, self._retries)
        return self._send(calls.complete_upload(ticket))

    def submit(
        self,
        source: Sources | None = None,
        kind: TaskKind = "moderate",
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Task:
        """Queue a verb. `fields` are its options, `text`, `context`, `priority`, `callback_url`."""
        return self._send(calls.submit(source, idempotency_key, kind=kind, **fields))

    def task(self, task: AboutTask) -> Task:
        return self._send(calls.task(task))

    def cancel(self, task: AboutTask) -> Task:
        return self._send(calls.task(task, "DELETE"))

    def wait(self, task: AboutTask, timeout: float = math.inf) -> Task:
        """The task once it has ended. Its `.outcome()` is the verb's result or refusal."""
        deadline = time.monotonic() + timeout
        while True:
            wait_s = transport.long_poll_s(self._http, deadline - time.monotonic())
            if (task := self._send(calls.task(task, wait_s=wait_s))).finished:
                return task
            if time.monotonic() >= deadline:
                raise calls.still_running(task)

    def tasks(
        self,
        kind: TaskKind | None = None,
        status: Status | None = None,
        dead_letter: bool | None = None,
        before: str | None = None,
        limit: int = 100,
    ) -> TaskList:
        """Newest first, without their results. Pass a page's `.next` as `before`."""
        named = {"kind": kind, "status": status, "dead_letter": dead_letter, "before": before}
        return self._send(calls.tasks(**named, limit=limit))

    def retry(self, task: AboutTask) -> Task:
        """Queue a dead letter again."""
        return self._send(calls.retry(task))

    def review_queue(self, order: Order = "risk", **filters: Any) -> ReviewQueue:
        """`filters` are `verdict`, `category`, `modality`, `min_risk`, `limit` and `reviewer`."""
        return self._send(calls.review_queue(order=order, **filters))

    def claim_next(self, order: Order = "risk", **filters: Any) -> Claim | None:
        """Hold the first task of the queue that no other reviewer holds, if there is one."""
        return self._send(calls.claim_next(order=order, **filters))

    def claim(self, task: AboutTask, reviewer: str | None = None) -> Claim:
        """Hold a task, or renew the claim. `reviewer` tells apart people who share a key."""
        return self._send(calls.claim(task, reviewer))

    def release(self, task: AboutTask, reviewer: str | None = None) -> None:
        return self._send(calls.release(task, reviewer))

    def review(
        self,
        task: AboutTask,
        verdict: Ruling,
        category: str | None = None,
        span: tuple[float, float] | None = None,
        **fields: Any,
    ) -> Review:
        """Decide on a finished task. `fields` are `page`, `note`, `bank` and `reviewer`."""
        named = {"verdict": verdict, "category": category, "span": span}
        return self._send(calls.review(task, **named, **fields))

    def reverse_review(self, task: AboutTask, reviewer: str | None = None) -> Review:
        return self._send(calls.reverse_review(task, reviewer))

    def reviews(
        self, task: AboutTask | None = None, before: str | None = None, limit: int = 100
    ) -> ReviewLog:
        """The decision log, newest first. Pass a page's `.next` as `before`."""
        return self._send(calls.reviews(task, before=before, limit=limit))

    def open_stream(self, source: str | None = None, **options: Any) -> StreamState:
        """Start reading a live source, or with none make a stream to push frames to."""
        return self._send(calls.open_stream(source=source, **options))

    def streams(self) -> list[StreamState]:
        return self._send(calls.streams())

    def stream(self, stream: AboutStream) -> StreamState:
        return self._send(calls.stream(stream))

    def stop_stream(self, stream: AboutStream) -> StreamState:
        return self._send(calls.stream(stream, "DELETE"))

    def push_frame(
        self, stream: AboutStream, picture: Source, time_s: float | None = None
    ) -> PushedFrame:
        return self._send(calls.push_frame(stream, picture, time_s))

    def stream_events(self, stream: AboutStream, after: int = 0) -> Iterator[StreamEvent]:
        """Its events until it ends. After a broken connection it resumes where it was."""
        following = transport.Following(after, self._retries)
        while True:
            failure: httpx.Response | httpx.HTTPError
            try:
                with self._http.stream("GET", calls.events_path(stream, following.after)) as answer:
                    if answer.is_success:
                        for line in answer.iter_lines():
                            if event := following.read(line):
                                yield event
                        return
                    answer.read()
                    failure = answer
            except httpx.HTTPError as error:
                failure = error
            time.sleep(following.pause_after(failure))

    def _send(self, call: Call[T]) -> T:
        attempts = itertools.count()
        while True:
            failure: httpx.Response | httpx.HTTPError
            try:
                with call.request() as request:
                    failure = response = self._http.request(**request)
                if response.is_success:
                    return call.read(response.content)
            except httpx.HTTPError as error:
                failure = error
            pause_s = transport.pause_or_raise(
                failure, next(attempts), self._retries, call.may_repeat
            )
            time.sleep(pause_s)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
