import asyncio
import io

import httpx
import numpy as np
import pytest
from PIL import Image

import shokado
from shokado.specs.refusals import Refusal
from tests.support.moderation import encoded, scenery, traffic_light
from tests.support.review import decisions_undone, finished
from tests.support.sniff import recording


@pytest.fixture
def client(server):
    with decisions_undone(server) as opened:
        yield opened


def sound_task(keyed):
    """One that needs no model."""
    return finished(keyed, recording("wav", "pcm_s16le"), kind="prepare", target="whisper")


def test_a_blocked_picture_stops_its_copies_until_the_decision_is_reversed(server, client):
    picture = scenery(61)
    copy = encoded(picture.rotate(90, expand=True).resize((240, 427)), "JPEG", quality=50)
    task = finished(server, encoded(picture), "garden.png")
    assert task.outcome().verdict == "allow"

    # The default policy never blocks `weapons` on a score alone, and the copy is blocked even so.
    made = client.review(task, "block", "weapons")
    assert (made.file_name, made.hashes, client.task(task).review) == ("garden.png", 1, made)
    caught = client.moderate(copy)
    assert (caught.verdict, caught.rule) == ("block", "known-content")

    client.reverse_review(task)
    assert client.moderate(copy).verdict == "allow" and client.task(task).review is None


@pytest.mark.long
def test_one_blocked_photo_stops_all_its_edits_and_turns(server, client, shared_data):
    folder = shared_data / "moderation" / "pdq"
    original = folder / "bridge-mods" / "aaa-orig.jpg"
    edits = sorted(set(folder.glob("*/*.jpg")) - {original})
    others = sorted((shared_data / "formats").glob("*.jpg"))[:8]
    unrelated = [*others, *(encoded(scenery(seed)) for seed in range(3)), encoded(traffic_light())]
    assert client.moderate(edits[0]).verdict == "allow"

    client.review(finished(server, original.read_bytes()), "block", "violence")
    assert [client.moderate(edit).verdict for edit in edits] == ["block"] * 19
    assert [client.moderate(other).verdict for other in unrelated] == ["allow"] * 12


def test_the_heat_map_is_warmest_where_the_thing_is(server, client):
    source = '[[visual]]\ncategory = "lights"\ndescriptions = ["a picture of a traffic light"]'
    before = server.http.get("/v1/policy").json()["version"]
    tasks = []
    try:
        server.http.post("/v1/policy", json={"source": source}).raise_for_status()
        for corner in ((20, 10), (480, 330)):
            picture = Image.new("RGB", (640, 560), "skyblue")
            picture.paste(traffic_light().crop((230, 0, 410, 360)).resize((110, 220)), corner)
            tasks.append(finished(server, encoded(picture)))
    finally:
        server.http.post("/v1/policy/rollback", json={"version": before}).raise_for_status()
    maps = [server.http.get(f"/v1/tasks/{task.task_id}/case/heat").json() for task in tasks]
    top_left, bottom_right = (divmod(np.argmax(one["cells"]), 5) for one in maps)
    assert max(top_left) <= 1 and min(bottom_right) >= 3
    assert {(one["category"], one["detector"]) for one in maps} == {("lights", "zero_shot")}


def test_roles_and_claims_follow_the_key(keyed):
    task = sound_task(keyed)
    with (
        shokado.Client(keyed.url, "first") as owner,
        shokado.Client(keyed.url, "root") as admin,
        decisions_undone(keyed, "reviewer") as reviewer,
    ):
        with pytest.raises(Refusal, match="needs the review role"):
            owner.review(task, "allow")
        held = reviewer.claim(task, "Desk 1")
        # Neither an admin, nor the same name on another key, nor another name on the same key.
        for other, name in ((admin, None), (admin, held.reviewer), (reviewer, "Desk 2")):
            with pytest.raises(Refusal, match="held by Desk 1"):
                other.review(task, "block", reviewer=name)
        made = reviewer.review(task, "block", "noise", (0.1, 0.3), reviewer="Desk 1")
        assert owner.task(task).review == made and made.span.end_s == 0.3
        assert admin.reverse_review(task).reversed_by != made.reviewer


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"verdict": "maybe"},
        {"verdict": "block", "category": "Not a name"},
        {"verdict": "block", "span": [3, 1]},
        {"verdict": "block", "span": {"start_s": -1, "end_s": 1}},
        {"verdict": "block", "note": "\0"},
        {"verdict": "block", "reviewer": "two\nlines"},
        {"verdict": "block", "reason": "unknown"},
    ],
)
def test_a_bad_decision_is_refused(keyed, body):
    path, key = "/v1/tasks/task_0/review", {"Authorization": "Bearer reviewer"}
    assert keyed.http.post(path, json=body, headers=key).json()["code"] == "bad_request"


@pytest.mark.parametrize("what", ["original", "preview"])
def test_media_needs_only_its_link_and_has_ranges_and_cannot_run(keyed, what):
    path, key = f"/v1/tasks/{sound_task(keyed).task_id}/case", {"Authorization": "Bearer reviewer"}
    url = f"{keyed.url}{keyed.http.get(path, headers=key).json()['file']['link']}/{what}"
    whole = httpx.get(url, timeout=300)
    assert whole.headers["content-type"] in ("audio/wav", "video/mp4")
    assert whole.headers["content-security-policy"].startswith("sandbox")
    assert whole.headers["x-content-type-options"] == "nosniff"
    for asked, expected in (
        ("4-11", slice(4, 12)),
        ("100-", slice(100, None)),
        ("-5", slice(-5, None)),
    ):
        some = httpx.get(url, headers={"Range": f"bytes={asked}"}, timeout=300)
        assert (some.status_code, some.content) == (206, whole.content[expected])
    assert httpx.get(url, headers={"Range": "bytes=99999999-"}, timeout=300).status_code == 416
    assert httpx.get(url.replace("-", "-1", 1), timeout=300).status_code == 401


def test_an_upload_that_could_be_a_page_never_goes_out_as_sent(keyed):
    script, key = b"<script>alert(1)</script>", {"Authorization": "Bearer reviewer"}
    for content in (b"Read this: " + script, encoded(scenery(0)) + script):
        task = finished(keyed, content, "page.html", kind="prepare", target="gpt-4o")
        link = keyed.http.get(f"/v1/tasks/{task.task_id}/case", headers=key).json()["file"]["link"]
        assert keyed.http.get(f"{link}/original").status_code == 404
    drawn = keyed.http.get(f"{link}/picture").content
    assert script not in drawn and Image.open(io.BytesIO(drawn)).size == (640, 360)


def test_the_asyncio_client_reviews_lists_and_retries(server, client):
    task = finished(server, text="Call 415-555-0177 or write to offers@example.com")

    async def work():
        async with shokado.AsyncClient(server.url) as remote:
            assert (await remote.tasks("moderate", limit=1)).tasks[0].task_id == task.task_id
            wanted = {"category": "contact-details", "modality": "text", "limit": 1000}
            queue = await remote.review_queue("oldest", **wanted)
            assert queue.items[-1].excerpt.startswith("Call 415-555-0177")
            assert await remote.claim_next(category="none-such") is None
            await remote.release(await remote.claim_next(modality="text", reviewer="Desk"), "Desk")
            made = await remote.review(task, "allow")
            assert (await remote.reviews(task)).reviews == [made]
            with pytest.raises(Refusal, match="Only a dead letter"):
                await remote.retry(task)

    asyncio.run(work())


def test_both_clients_follow_a_live_stream(server, client):
    stream = client.open_stream(fps=30)
    assert stream.stream_id in [one.stream_id for one in client.streams()]
    events = client.stream_events(stream)
    for time_s in (0, 1):
        assert client.push_frame(stream, encoded(scenery(time_s)), time_s).outcome == "queued"
        last = next(event for event in events if event.type == "frame")
        assert last.time_s == time_s
    client.stop_stream(stream)
    assert [event.type for event in events] == ["ended"] == [client.stream(stream).status]

    async def resumed():
        async with shokado.AsyncClient(server.url) as remote:
            return [event.type async for event in remote.stream_events(stream, after=last.id - 1)]

    assert asyncio.run(resumed()) == ["frame", "ended"]


def test_a_direct_upload_goes_through_a_gateway_that_has_no_bucket(server, client):
    file_id = client.upload(io.BytesIO(encoded(scenery(0))), direct=True)
    assert client.prepare(file_id).source.width == 640
