"""Blobs, file ids, retention and the cache."""

import errno
import hashlib
import os
import shutil
import time

import pytest

from shokado.functions.stores import cache
from shokado.functions.stores.backends import database, queue, records
from shokado.functions.stores.blobs import blobs, spool_folder
from shokado.functions.stores.files import register_file, resolve_file
from shokado.functions.stores.holds import hold, let_go
from shokado.functions.stores.local_folders import copies_folder
from shokado.functions.stores.queue import Judged
from shokado.functions.stores.spool import Spool, store_bytes
from shokado.functions.tasks.lookup import cancel_task
from shokado.functions.tasks.retention import clear_expired
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from tests.support.tasks import submit

HOUR, DAY = 3600, 86400


def put_bytes(data):
    return store_bytes(data).blob


def stored():
    digests = blobs().stored_before(float("inf"))
    return {blobs().local_path(digest).read_text("latin-1") for digest in digests}


@pytest.mark.parametrize("size", [0, 5, 17 * 2**20])
def test_a_blob_comes_back_as_it_went_in_until_it_is_deleted(either_blob_store, size):
    data = os.urandom(size)
    digest = put_bytes(data)
    assert digest == put_bytes(data) == hashlib.sha256(data).hexdigest()
    shutil.rmtree(copies_folder(), ignore_errors=True)
    assert blobs().local_path(digest).read_bytes() == data
    blobs().delete(digest)
    for gone in (digest, "../../records", ""):
        for use in (blobs().local_path, blobs().touch):
            with pytest.raises(Refusal, match="not_found"):
                use(gone)
    assert not list(spool_folder().iterdir())


def test_a_hold_or_a_wait_for_review_outlasts_retention(either_blob_store):
    hold("kept", [put_bytes(b"held")])
    hold("lapsing", [put_bytes(b"lapsed")], until=time.time() + DAY)
    for verdict in ("allow", "review"):
        submit(verdict.encode())
        queue().complete(queue().take("normal"), "{}", None, Judged(verdict))
    clear_expired(time.time() + 400 * DAY)
    assert stored() == {"held", "review"}
    let_go("kept")
    database().write("UPDATE tasks SET review = '{}'")
    clear_expired(time.time() + 402 * DAY)
    assert stored() == set()


def test_a_blob_and_its_folder_reach_the_disk_before_put_returns(monkeypatch):
    flushed, fsync = set(), os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: flushed.add(os.fstat(fd).st_ino) or fsync(fd))
    path = blobs().local_path(put_bytes(b"plums"))
    assert {path.stat().st_ino, path.parent.stat().st_ino} <= flushed
    assert not list(spool_folder().iterdir())


@pytest.mark.parametrize("size", [5, 200_000])
def test_the_spool_may_be_on_another_disk(monkeypatch, size):
    def on_one_disk_only(source, target, rename=os.rename):
        if os.path.dirname(source) != os.path.dirname(target):
            raise OSError(errno.EXDEV, "Invalid cross-device link")
        rename(source, target)

    monkeypatch.setattr(os, "rename", on_one_disk_only)
    monkeypatch.setattr(os, "replace", on_one_disk_only)
    put_bytes(b"p" * size)
    assert stored() == {"p" * size}
    assert not list(spool_folder().iterdir())


def test_a_full_disk_is_a_refusal_and_leaves_no_blob(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    put_bytes(b"plums")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Refusal, match="storage_full"):
        put_bytes(b"pears")
    assert stored() == {"plums"}


def test_a_file_id_is_its_owners_until_it_expires(either_blob_store, configure):
    digest = put_bytes(b"plums")
    file_id = register_file(digest, "ada", "fruit.txt")
    assert resolve_file(file_id, "ada") == resolve_file(file_id, None) == (digest, "fruit.txt")
    for unseen in [(file_id, "bob"), (digest, None), ("\ud800", None)]:
        with pytest.raises(Refusal, match="not_found"):
            resolve_file(*unseen)
    configure(file_retention_s=1e-9)
    with pytest.raises(Refusal, match="not_found"):
        resolve_file(file_id, "ada")


def test_retention_removes_each_thing_at_its_own_age(either_blob_store):
    put_bytes(b"synchronous")
    register_file(put_bytes(b"registered"), "ada", "")
    done, dead, waiting = submit(b"done"), submit(b"dead"), submit(b"waiting")
    queue().complete(queue().take("normal"), None, put_bytes(b"result"))
    queue().fail(queue().take("normal"), Refusal("internal", "A.", "B."), dead_letter=True)
    (spool_folder() / "cut-short").touch()
    cache.remember(("transcript/1",), "words", shared=False)

    def after(seconds):
        clear_expired(time.time() + seconds)
        return stored()

    assert len(after(60)) == 6
    assert list(spool_folder().iterdir())
    assert after(2 * HOUR) == {"registered", "done", "dead", "waiting", "result"}
    assert not list(spool_folder().iterdir())
    assert cache.recall(("transcript/1",)) == "words"
    assert after(8 * DAY) == {"dead", "waiting", "result"}
    assert cache.recall(("transcript/1",)) is None
    assert records().task(done)
    assert after(31 * DAY) == {"waiting"}
    assert [bool(records().task(task)) for task in (done, dead, waiting)] == [False, False, True]


def test_a_blob_that_is_uploaded_again_during_a_sweep_stays(either_blob_store):
    digest = put_bytes(b"plums")
    time.sleep(0.05)  # File times are coarse.
    cutoff = time.time()
    time.sleep(0.05)
    assert list(blobs().stored_before(cutoff)) == [digest]
    put_bytes(b"plums")
    blobs().delete(digest, if_stored_before=cutoff)
    assert stored() == {"plums"}


def test_a_password_is_erased_when_its_task_ends(either_database):
    def dump():
        return repr([tuple(row) for row in database().read("SELECT * FROM tasks")])

    tasks = [submit(password="opensesame", key=str(number)) for number in range(3)]
    assert dump().count("opensesame") == 3
    queue().complete(queue().take("normal"), "{}")
    queue().fail(queue().take("normal"), Refusal("corrupt", "A.", "B."))
    cancel_task(tasks[2])
    assert "opensesame" not in dump()


def test_the_cache_keeps_to_its_size_and_drops_the_least_used(configure):
    configure(cache_bytes=10_000)
    folder = settings().home / "cache" / "v1"
    for number in range(30):
        cache.remember(("entry", number), bytes(1000))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 10_000
        time.sleep(0.005)  # File times are coarse.
        assert cache.recall(("entry", 0))
    assert cache.recall(("entry", 1)) is None
    assert cache.recall(("entry", 29))


def test_a_damaged_cache_entry_is_computed_again():
    assert cache.cached(("entry",), lambda: "first") == cache.cached(("entry",), str) == "first"
    (entry,) = (settings().home / "cache" / "v1").iterdir()
    entry.write_bytes(entry.read_bytes()[:5])
    assert cache.cached(("entry",), lambda: "second") == "second"


def spooled(data):
    (spool := Spool()).write(data)
    spool.store()
    return spool


def test_an_upload_is_taken_back_only_if_nothing_else_needs_it(either_blob_store):
    alone, first, kept = spooled(b"alone"), spooled(b"twice"), spooled(b"held")
    second = spooled(b"twice")
    hold("review:1", [kept.digest()])
    for spool in (alone, first, second, kept):
        spool.take_back()
    assert stored() == {"twice", "held"}
