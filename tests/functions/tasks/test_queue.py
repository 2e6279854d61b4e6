"""What any queue and record store must do: each test runs on both sides of its seam."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from shokado.functions.stores.backends import queue
from shokado.functions.stores.records import TaskFilter
from shokado.functions.tasks.accept import new_task
from shokado.functions.tasks.intake import Intake
from shokado.functions.tasks.lookup import (
    cancel_task,
    finished_results,
    get_task,
    list_tasks,
    retry_task,
)
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from tests.support.tasks import eventually, submit


def taken(priority="normal"):
    return eventually(lambda: queue().take(priority))


def stays_empty():
    """Long enough for a message to cross Kafka."""
    deadline = time.monotonic() + (1 if settings().kafka_servers else 0)
    while (lease := queue().take("normal")) is None and time.monotonic() < deadline:
        time.sleep(0.02)
    return lease is None


def test_the_database_hands_out_the_oldest_and_a_lapsed_lease_first(either_database, configure):
    configure(task_lease_s=0.01)
    first, *rest = submit(), submit(), submit()
    assert taken().task_id == first
    time.sleep(0.03)
    configure(task_lease_s=600)
    assert [queue().take("normal").task_id for _ in range(3)] == [first, *rest]


def test_one_keys_backlog_does_not_hold_up_another(either_database):
    adas = [submit(owner="ada") for _ in range(4)]
    bobs = [submit(owner="bob") for _ in range(2)]
    order = [queue().take("normal").task_id for _ in range(6)]
    assert order == [adas[0], bobs[0], adas[1], bobs[1], *adas[2:]]
    assert stays_empty()


def test_each_priority_is_a_queue_of_its_own(any_queue):
    first, live, second = submit(), submit(priority="live"), submit()
    assert taken("live").task_id == live
    assert {taken().task_id, taken().task_id} == {first, second}
    assert stays_empty()


def test_competing_workers_never_share_a_task(any_queue):
    submitted = [submit() for _ in range(60)]

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(lambda _: taken().task_id, submitted)) == submitted
    assert stays_empty()


def test_requests_that_race_with_one_key_make_one_task(either_database):
    with ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda number: submit(key=f"k{number // 8}"), range(80)))
    assert [len(set(ids[start : start + 8])) for start in range(0, 80, 8)] == [1] * 10
    assert queue().backlog()["normal"] == 10


def test_any_text_can_be_stored(either_database):
    text = "100% 'plums'; ? :name %s \\ \0 梅"
    task_id = submit(text=text, owner="o'%s", key=text, password=text)
    assert submit(text=text, owner="o'%s", key=text, password=text) == task_id
    assert json.loads(taken().request)["text"] == text
    with pytest.raises(Refusal, match="not_found"):
        get_task("task_\0")


def test_a_lapsed_lease_comes_back_and_its_holder_can_write_nothing(any_queue, configure):
    configure(task_lease_s=0.01)
    task_id = submit()
    stale = taken()
    time.sleep(0.03)
    configure(task_lease_s=600)
    fresh = taken()
    assert (fresh.task_id, fresh.attempt) == (task_id, 2)

    assert not queue().renew(stale, 0.5, "decode")
    assert not queue().complete(stale, '{"by": "stale"}')
    queue().release(stale)
    assert queue().complete(fresh, '{"by": "fresh"}')
    assert not queue().fail(fresh, Refusal("internal", "Late.", "None."))
    assert get_task(task_id).result == {"by": "fresh"}


def test_a_task_that_keeps_killing_workers_becomes_a_dead_letter(any_queue, configure):
    configure(task_lease_s=0.01, task_attempts=2)
    task_id = submit(password="opensesame")
    assert [taken().attempt for _ in range(2)] == [1, 2]
    assert eventually(lambda: queue().take("normal") or get_task(task_id).finished) is True
    task = get_task(task_id)
    assert (task.status, task.dead_letter) == ("failed", True)
    assert "started 2 times" in task.error["cause"]

    assert retry_task(task_id).error is None
    lease = taken()
    assert (lease.attempt, lease.password) == (1, "opensesame")
    with pytest.raises(Refusal, match="conflict"):
        retry_task(task_id)


def test_a_released_task_waits_its_time(any_queue):
    task_id = submit()
    queue().release(taken(), wait_s=0.1, spend_attempt=False)
    lease = taken()
    assert lease.attempt == 1
    queue().release(lease, wait_s=600)
    assert get_task(task_id).status == "queued"
    assert stays_empty()


def test_cancelling_ends_only_what_is_unfinished(any_queue):
    tasks = {submit(), submit(), submit()}
    queue().complete(first := taken(), "{}")
    done, running = first.task_id, (lease := taken()).task_id
    (queued,) = tasks - {done, running}
    statuses = [cancel_task(task).status for task in (done, running, queued)]
    assert statuses == ["done", "cancelled", "cancelled"]
    assert not queue().complete(lease, "{}")
    assert stays_empty()
    assert queue().backlog() == {"live": 0, "normal": 0, "backfill": 0}


def test_a_full_queue_refuses_only_its_own_priority_and_only_new_tasks(either_database, configure):
    configure(max_queued_tasks=2)
    first, _ = submit(priority="backfill", key="a"), submit(priority="backfill")
    with pytest.raises(Refusal) as caught:
        submit(priority="backfill")
    assert (caught.value.code, caught.value.status) == ("queue_full", 429)
    assert submit(priority="backfill", key="a") == first
    submit(priority="live")
    cancel_task(first)
    submit(priority="backfill")
    assert queue().backlog() == {"live": 1, "normal": 0, "backfill": 2}


def test_an_idempotency_key_belongs_to_one_owner_and_one_content(either_database):
    first = submit(b"one", key="k")
    assert submit(b"one", key="k") == first
    assert submit(b"one", key="k", owner="bob") != first
    for changed in ({"max_tokens": "9"}, {"text": "more"}, {"priority": "live"}):
        with pytest.raises(Refusal, match="idempotency_mismatch"):
            submit(b"one", key="k", **changed)
    with pytest.raises(Refusal, match="idempotency_mismatch"):
        submit(b"two", key="k")


def test_tasks_that_share_a_commit_each_get_their_own_answer(either_database, configure):
    configure(max_queued_tasks=2)
    sent = [("a", "k"), ("a", "k"), ("b", "k"), ("c", None), ("d", None)]
    tasks = [new_task([], {"text": text}, "ada", key) for text, key in sent]

    async def together():
        return await asyncio.gather(*map(Intake().submit, tasks), return_exceptions=True)

    answers = [getattr(answer, "code", answer) for answer in asyncio.run(together())]
    first, fourth = tasks[0].task_id, tasks[3].task_id
    assert answers == [first, first, "idempotency_mismatch", fourth, "queue_full"]


def test_listing_pages_newest_first_within_an_owner(either_database):
    mine = [submit() for _ in range(3)]
    theirs = submit(owner="bob")
    page = list_tasks(TaskFilter(owner="ada"), 2)
    rest = list_tasks(TaskFilter(owner="ada", before=page.next), 2)
    assert [task.task_id for task in page.tasks + rest.tasks] == mine[::-1]
    assert rest.next is None
    for action in (get_task, cancel_task, retry_task):
        with pytest.raises(Refusal, match="not_found"):
            action(theirs, "ada")


def test_finished_results_are_of_one_kind_and_newest_first(either_database, monkeypatch):
    monkeypatch.setattr("shokado.functions.tasks.lookup.PAGE", 2)
    for number, kind in enumerate(["moderate"] * 4 + ["prepare"]):
        submit(kind=kind)
        queue().complete(queue().take("normal"), f'{{"n": {number}}}')
    submit(kind="moderate")
    assert [result["n"] for _, result in finished_results("moderate", 3)] == [3, 2, 1]


@pytest.mark.parametrize(
    ("contents", "fields", "code"),
    [
        pytest.param([], {"kind": "dance"}, "bad_request", id="unknown-kind"),
        pytest.param([], {"text": " "}, "bad_request", id="nothing-to-do"),
        pytest.param([], {"priority": "now"}, "bad_request", id="unknown-priority"),
        pytest.param([], {"max_tokens": "-1"}, "bad_request", id="bad-option"),
        pytest.param([], {"target": "nobody"}, "unknown_target", id="unknown-target"),
        pytest.param([], {"kind": "ask"}, "bad_request", id="no-question"),
        pytest.param([], {"kind": "moderate", "fps": "2"}, "bad_request", id="foreign-option"),
        pytest.param([], {"kind": "moderate", "context": "[1]"}, "bad_request", id="context-list"),
        pytest.param(
            [],
            {"kind": "moderate", "context": '{"a":' * 199 + "1" + "}" * 199},
            "bad_request",
            id="deep-context",
        ),
        pytest.param([], {"key": "k" * 256}, "bad_request", id="long-key"),
        pytest.param([b"a", b"b"], {"kind": "moderate"}, "bad_request", id="two-files"),
        pytest.param([b""], {}, "empty", id="empty-file"),
        pytest.param([bytes(99)], {}, "unsupported_format", id="unknown-format"),
    ],
)
def test_a_bad_task_is_refused_before_it_is_queued(contents, fields, code):
    with pytest.raises(Refusal) as caught:
        submit(*contents, **fields)
    assert caught.value.code == code
    assert not any(queue().backlog().values())
