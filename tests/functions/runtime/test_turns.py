"""Long work leaves room for short work, and no key can crowd out another."""

import os
import pickle
import threading
import time

import pytest

from shokado.bentos.api import work
from shokado.functions.runtime.decoders import DecoderPool, pack_call
from shokado.functions.runtime.turns import FairThreads, Turn
from shokado.specs.refusals import Refusal


def test_short_work_passes_any_amount_of_long_work():
    threads, release = FairThreads(3, 1, "test"), threading.Event()
    long = [threads.submit(Turn("ada"), release.wait) for _ in range(5)]
    assert threads.submit(Turn("ada", is_short=True), lambda: "done").result(60) == "done"
    assert [one.running() for one in long] == [True, True, False, False, False]
    release.set()
    assert all(one.result(60) for one in long)


def test_keys_take_turns_and_cancelled_work_never_runs():
    threads, release, order = FairThreads(1, 0, "test"), threading.Event(), []
    threads.submit(Turn("ada"), release.wait)
    names = ["ada 1", "ada 2", "ada 3", "bob 1", "bob 2", "bob 3"]
    futures = [threads.submit(Turn(name[:3]), lambda n=name: order.append(n)) for name in names]
    futures[4].cancel()
    release.set()
    for future in (futures[2], futures[5]):
        future.result(60)
    assert order == ["bob 1", "ada 1", "bob 3", "ada 2", "ada 3"]


def test_a_failure_reaches_its_caller_and_frees_its_thread():
    threads = FairThreads(1, 0, "test")
    with pytest.raises(ZeroDivisionError):
        threads.submit(Turn(), lambda: 1 / 0).result(60)
    assert threads.submit(Turn(), lambda: 2).result(60) == 2


def test_a_warm_decoder_takes_a_small_file_while_the_others_are_busy(tmp_path):
    note = f"import os; open({str(tmp_path / 'warm')!r}, 'w').write(str(os.getpid()))"
    pool, cancelled = DecoderPool(2, warm_up=pack_call(exec, (note,), {})), threading.Event()
    long = [pool.submit(pack_call(time.sleep, (600,), {}), cancelled, Turn()) for _ in range(4)]
    while not (tmp_path / "warm").exists():
        time.sleep(0.02)
    short = pool.run(pack_call(os.getpid, (), {}), threading.Event(), Turn(is_short=True))
    assert pickle.loads(short).value == int((tmp_path / "warm").read_text())
    assert not any(one.done() for one in long)
    cancelled.set()
    assert {pickle.loads(one.result(60)).refusal.code for one in long} == {"cancelled"}
    assert pickle.loads(pool.run(pack_call(abs, (-3,), {}), threading.Event())).value == 3
    pool.close()


def test_a_key_that_fills_the_queue_shuts_out_only_itself(configure, monkeypatch):
    configure(max_running_requests=2, max_waiting_requests=6)
    monkeypatch.setitem(work._accepted, "ada", 8)
    monkeypatch.setitem(work._accepted, "bob", 3)
    work._check_room("bob")
    work._accepted["bob"] = 4
    for key in ("ada", "bob"):
        with pytest.raises(Refusal, match="queue is full"):
            work._check_room(key)
