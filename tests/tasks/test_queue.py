"""What any queue and record store must do."""

import asyncio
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
from tests.support.tasks import eventually, submit


def test_tasks_leave_in_order_and_by_priority():
    first, live, second = submit(), submit(priority="live"), submit()
    assert [queue().take("normal").task_id for _ in range(2)] == [first, second]
    assert queue().take("normal") is None
    assert queue().take("live").task_id == live


def test_competing_workers_never_share_a_task():
    submitted = [submit() for _ in range(60)]

    def drain(_):
        return [lease.task_id for lease in iter(lambda: queue().take("normal"), None)]

    with ThreadPoolExecutor(6) as pool:
        assert sorted(task for taken in pool.map(drain, range(6)) for task in taken) == submitted


def test_a_lapsed_lease_goes_first_and_its_holder_can_write_nothing(configure):
    configure(task_lease_s=0.01)
    task_id, _ = submit(), submit()
    stale = queue().take("normal")
    time.sleep(0.03)
    configure(task_lease_s=600)
    fresh = queue().take("normal")
    assert (fresh.task_id, fresh.attempt) == (task_id, 2)

    assert not queue().renew(stale, 0.5, "decode")
    assert not queue().complete(stale, '{"by": "stale"}')
    queue().release(stale)
    assert queue().complete(fresh, '{"by": "fresh"}')
    assert not queue().fail(fresh, Refusal("internal", "Late.", "None."))
    assert get_task(task_id).result == {"by": "fresh"}


def test_a_task_that_keeps_killing_workers_becomes_a_dead_letter(configure):
    configure(task_lease_s=0.01, task_attempts=2)
    task_id = submit(password="opensesame")
    assert [eventually(lambda: queue().take("normal")).attempt for _ in range(2)] == [1, 2]
    time.sleep(0.03)
    assert queue().take("normal") is None
    task = get_task(task_id)
    assert (task.status, task.dead_letter) == ("failed", True)
    assert "started 2 times" in task.error["cause"]

    assert retry_task(task_id).error is None
    lease = queue().take("normal")
    assert (lease.attempt, lease.password) == (1, "opensesame")
    with pytest.raises(Refusal, match="conflict"):
        retry_task(task_id)


def test_a_released_task_waits_its_time():
    task_id = submit()
    queue().release(queue().take("normal"), wait_s=600)
    assert get_task(task_id).status == "queued"
    assert queue().take("normal") is None


def test_cancelling_ends_only_what_is_unfinished():
    done, running, queued = submit(), submit(), submit()
    queue().complete(queue().take("normal"), "{}")
    lease = queue().take("normal")
    statuses = [cancel_task(task).status for task in (done, running, queued)]
    assert statuses == ["done", "cancelled", "cancelled"]
    assert not queue().complete(lease, "{}")
    assert queue().take("normal") is None
    assert queue().backlog() == {"live": 0, "normal": 0, "backfill": 0}


def test_a_full_queue_refuses_only_its_own_priority_and_only_new_tasks(configure):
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


def test_an_idempotency_key_belongs_to_one_owner_and_one_content():
    first = submit(b"one", key="k")
    assert submit(b"one", key="k") == first
    assert submit(b"one", key="k", owner="bob") != first
    for changed in ({"max_tokens": "9"}, {"text": "more"}, {"priority": "live"}):
        with pytest.raises(Refusal, match="idempotency_mismatch"):
            submit(b"one", key="k", **changed)
    with pytest.raises(Refusal, match="idempotency_mismatch"):
        submit(b"two", key="k")


def test_tasks_that_share_a_commit_each_get_their_own_answer(configure):
    configure(max_queued_tasks=2)
    sent = [("a", "k"), ("a", "k"), ("b", "k"), ("c", None), ("d", None)]
    tasks = [new_task([], {"text": text}, "ada", key) for text, key in sent]

    async def together():
        return await asyncio.gather(*map(Intake().submit, tasks), return_exceptions=True)

    answers = [getattr(answer, "code", answer) for answer in asyncio.run(together())]
    first, fourth = tasks[0].task_id, tasks[3].task_id
    assert answers == [first, first, "idempotency_mismatch", fourth, "queue_full"]


def test_listing_pages_newest_first_within_an_owner():
    mine = [submit() for _ in range(3)]
    theirs = submit(owner="bob")
    page = list_tasks(TaskFilter(owner="ada"), 2)
    rest = list_tasks(TaskFilter(owner="ada", before=page.next), 2)
    assert [task.task_id for task in page.tasks + rest.tasks] == mine[::-1]
    assert rest.next is None
    for action in (get_task, cancel_task, retry_task):
        with pytest.raises(Refusal, match="not_found"):
            action(theirs, "ada")


def test_finished_results_are_of_one_kind_and_newest_first(monkeypatch):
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
