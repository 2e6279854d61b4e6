"""The chart on a real API server, and its Deployments rolled from the first release to this one."""

import itertools
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from shokado.specs.services import CALLEES
from tests.support.cluster import AWS, stores
from tests.support.deploy import source_of
from tests.support.docs import ROOT
from tests.support.kubernetes import control_plane
from tests.support.pods import Pods
from tests.support.samples import pdf, saved, sign, slideshow
from tests.support.speech import tone, wav
from tests.support.tasks import eventually

pytestmark = pytest.mark.long
CHART = "deploy/helm/shokado"


@pytest.fixture(scope="module")
def new_namespace(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("kubernetes")) as make:
        yield make


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return source_of("ade67af", tmp_path_factory.mktemp("released"))


def values(tag, **more):
    least = {"secret": "stores", "s3": {"bucket": "shokado"}}
    return {"image": {"repository": "shokado", "tag": tag}, "stores": least} | more


def images_of(pods):
    return {
        (one["metadata"]["labels"]["app.kubernetes.io/component"], container["image"])
        for one in pods.values()
        for container in one["spec"]["containers"]
    }


def test_the_chart_installs_upgrades_and_rolls_back_with_its_keys(new_namespace, released):
    media = new_namespace("media")
    unfit = {"metadata": {"name": "root"}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    eventually(lambda: "default" in media.all("serviceaccounts"))
    assert "PodSecurity" in media.http.post(media.path("pods"), json=unfit).json()["message"]

    def assert_admits_pods_of(tag):
        deployments = media.all("deployments")
        templates = {name: one["spec"]["template"] for name, one in deployments.items()}
        wanted = images_of(templates)
        assert {image for _, image in wanted} == {f"shokado:{tag}"}
        eventually(lambda: wanted <= images_of(media.all("pods")))
        return len(deployments)

    media.helm("install", "shokado", released / CHART, values=values("old"))
    keys = media.secret("shokado-keys")
    assert keys["SHOKADO_API_KEYS"].endswith(":admin") and assert_admits_pods_of("old") == 7

    more = {"prepareFleet": {"services": ["Video"]}, "backfill": {"enabled": True}}
    more["ingress"] = {"host": "shokado.example.com"}
    media.helm("upgrade", "shokado", ROOT / CHART, values=values("new", **more))
    assert (media.secret("shokado-keys"), assert_admits_pods_of("new")) == (keys, 9)

    media.helm("rollback", "shokado")
    assert (media.secret("shokado-keys"), assert_admits_pods_of("old")) == (keys, 7)

    media.helm("uninstall", "shokado")
    media.helm("install", "shokado", ROOT / CHART, values=values("again"))
    assert (media.secret("shokado-keys"), assert_admits_pods_of("again")) == (keys, 7)


WORK = [
    ("prepare", {"file": saved(sign("Open"))}, {}),
    ("prepare", {"file": pdf(["The deposit is 500 euros."])}, {"target": "text"}),
    ("prepare", {"file": slideshow([sign("One", "red"), sign("Two", "blue")])}, {}),
    ("prepare", {"file": wav(tone(1))}, {"target": "qwen2-audio"}),
    ("moderate", {"text": (None, "See you at noon.")}, {}),
]


def keep_calling(http, stopped, as_tasks):
    """Each answer. A connection that closed while it was idle is the one thing tried again."""
    answers = []
    for verb, files, fields in itertools.cycle(WORK):
        if stopped.wait(0.3):
            return answers
        path, fields = ("tasks", fields | {"kind": verb}) if as_tasks else (verb, fields)
        try:
            answers.append(http.post(f"/v1/{path}", files=files, data=fields))
        except (httpx.RemoteProtocolError, httpx.ReadError):
            answers.append(http.post(f"/v1/{path}", files=files, data=fields))


def test_a_rolling_upgrade_under_load_loses_no_task(new_namespace, released, tmp_path):
    rolling = new_namespace("rolling")
    with stores("postgresql", "s3") as chosen:
        rolling.add_secret("stores", AWS | {"SHOKADO_DATABASE_URL": chosen.pop("database_url")})
        settings = {"preload_models": "decoders", "text_detectors": "keywords", **chosen}
        services = {name: {"minReplicas": 2, "cores": 1} for name in (*CALLEES, "Gateway")}
        own = {"gpu": {"enabled": False}, "settings": settings, "services": services}
        rolling.helm("install", "shokado", released / CHART, values=values("old", **own))
        key = rolling.secret("shokado-keys")["SHOKADO_API_KEYS"].partition(":")[0]
        with Pods(rolling, tmp_path) as pods, ThreadPoolExecutor(2) as pool:
            pods.roll(released)
            url, stopped = pods.balancers["shokado-gateway"].url, threading.Event()
            headers = {"Authorization": f"Bearer {key}"}
            http = pods.enter_context(httpx.Client(base_url=url, headers=headers, timeout=120))
            callers = [pool.submit(keep_calling, http, stopped, way) for way in (True, False)]
            try:
                time.sleep(5)
                rolling.helm("upgrade", "shokado", ROOT / CHART, values=values("new", **own))
                pods.roll(ROOT)
            finally:
                stopped.set()
            tasks, calls = (caller.result() for caller in callers)

            assert {one.status_code for one in tasks} == {202}
            places = (one.headers["location"] for one in tasks)
            ended = [http.get(place, params={"wait_s": 60}).json() for place in places]
            outcomes = Counter(one.json().get("code", "ok") for one in calls)
            attempts = Counter(task["attempts"] for task in ended)
            print(f"{len(ended)} tasks, by attempts {dict(attempts)}; calls {dict(outcomes)}")
            assert [task for task in ended if task["status"] != "done"] == []
            # Between two releases a call may find no replica of its own. It is told to try again.
            assert set(outcomes) <= {"ok", "unavailable"} and outcomes["ok"]
            assert all("Retry-After" in one.headers for one in calls if not one.is_success)
            for verb, files, fields in WORK:
                assert http.post(f"/v1/{verb}", files=files, data=fields).is_success
