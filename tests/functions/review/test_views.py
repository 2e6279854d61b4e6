import io
import itertools

import av
import numpy as np
import pytest
from PIL import Image
from PIL.ImageColor import getrgb

from shokado.functions.moderation import banks
from shokado.functions.moderation.hashes import hashes_of
from shokado.functions.review import previews
from shokado.functions.review.banking import hashes_to_bank
from shokado.functions.review.case import PicturePlace, Viewer, case_of
from shokado.functions.review.subject import subject_of
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.blobs import blobs
from shokado.functions.stores.media import Media
from shokado.specs.formats import MEDIA_TYPES
from shokado.specs.moderation import Evidence, Reading
from shokado.specs.payloads import Picture
from shokado.specs.refusals import Refusal
from shokado.specs.reviews import ReviewRequest
from tests.support import images, speech
from tests.support import video as videos
from tests.support.moderation import encoded, scenery, video
from tests.support.review import finding, judged
from tests.support.samples import pdf
from tests.support.sniff import picture, recording

COLOURS = ("red", "lime", "blue")


def viewer(content):
    return Viewer.of(Media(data=content), InProcess())


def played(part):
    """Each frame's time and strongest channel, and the seconds of sound."""
    with av.open(io.BytesIO(part)) as container:
        frames = list(container.decode(*container.streams))
    pictures = [f for f in frames if isinstance(f, av.VideoFrame)]
    sound_s = sum(f.samples / f.rate for f in frames if isinstance(f, av.AudioFrame))
    return [(f.time, f.to_ndarray(format="rgb24").mean((0, 1)).argmax()) for f in pictures], sound_s


def changes(frames):
    runs = itertools.groupby(frames, key=lambda frame: frame[1])
    return [(round(next(run)[0], 1), COLOURS[channel]) for channel, run in runs]


def shows_something(view):
    if view.shape().view == "pages":
        page = view.page(1)
        return bool(view.picture(PicturePlace()).pil().width if page.pictures else page.text)
    frames, sound_s = played(view.part(0))
    return (
        bool(frames) == (view.shape().view == "video") and bool(sound_s) == view.shape().has_audio
    )


@pytest.mark.parametrize(
    ("make", "plays_as_sent"),
    [
        *((lambda f=f: picture(f), False) for f in ("BMP", "TIFF", "HEIF", "AVIF", "WEBP")),
        (lambda: recording("mp3", "mp3"), True),
        (lambda: recording("wav", "pcm_s16le"), True),
        (lambda: recording("wav", "pcm_mulaw"), False),
        (lambda: recording("ipod", "alac"), False),
        (lambda: recording("adts", "aac"), False),
        (lambda: recording("mp4", "aac", "libx264"), True),
        (lambda: recording("mp4", "ac3", "libx264"), False),
        (lambda: recording("mp4", None, "mpeg4"), False),
        (lambda: recording("avi", "mp3", "mjpeg"), False),
        (lambda: recording("matroska", "flac", "ffv1"), False),
        (lambda: pdf(["A page."]), False),
        (lambda: b"name,price\ntea,3\nrice,4\n", False),
    ],
)
def test_a_file_is_shown_and_plays_as_sent_only_where_browsers_can(make, plays_as_sent):
    view = viewer(make())
    assert view.shape().plays_as_sent == plays_as_sent
    assert shows_something(view)


@pytest.mark.long
def test_every_public_sample_that_is_accepted_is_shown(shared_data):
    shown, blank = set(), []
    for path in sorted(shared_data.glob("*formats/*")):
        try:
            view = viewer(path.read_bytes())
            view.shape()
        except Refusal:
            continue
        shown.add(view.kind.format)
        if not shows_something(view) and view.kind.modality != "document":
            blank.append(path.name)
    assert (shown, blank) == (set(MEDIA_TYPES), [])


def test_the_parts_of_a_preview_keep_the_files_clock(monkeypatch):
    monkeypatch.setattr(previews, "PART_S", 2)
    frames = [frame for colour in COLOURS for frame in videos.plain(getrgb(colour), 1.2, (66, 50))]
    view = viewer(videos.video(frames, "mpeg4", "mkv", sound=speech.tone(3.6)))
    (first, first_s), (second, second_s) = played(view.part(0)), played(view.part(1))
    # The file's clock starts with the sound's run-in, which is under 0.1 s.
    assert [colour for _, colour in changes(first) + changes(second)] == [
        "red",
        "lime",
        "lime",
        "blue",
    ]
    assert [at for at, _ in changes(first) + changes(second)] == pytest.approx(
        [0, 1.2, 0, 0.4], abs=0.11
    )
    assert (first_s, second_s) == pytest.approx((2, 1.6), abs=0.2)
    with pytest.raises(Refusal, match="ends before that part"):
        view.part(2)


def test_a_last_part_of_a_millisecond_still_plays(monkeypatch):
    view = viewer(recording("avi", "mp3", "mjpeg"))
    monkeypatch.setattr(previews, "PART_S", view.shape().duration_s - 0.001)
    assert played(view.part(1))[0]


def test_an_animation_plays_with_its_briefest_frame():
    frames = [Image.new("RGB", (33, 21), colour) for colour in COLOURS]
    view = viewer(images.saved_all(frames, "GIF", duration=[500, 20, 980]))
    assert (view.shape().view, view.shape().duration_s) == ("video", 1.5)
    assert changes(played(view.part(0))[0]) == [(0, "red"), (0.5, "lime"), (0.5, "blue")]
    assert view.picture(PicturePlace(time_s=0.51)).pil().getpixel((5, 5)) == (0, 255, 0)


def test_the_waveform_is_loud_where_the_sound_is():
    sound = np.concatenate([speech.silence(1), speech.tone(1, level=0.5), speech.silence(2)])
    peaks = np.array(viewer(speech.wav(sound)).waveform())
    loud = np.flatnonzero(peaks > 0.1) / len(peaks)
    assert (loud[0], loud[-1], peaks.max()) == pytest.approx((0.25, 0.5, 0.5), abs=0.01)


def test_a_document_is_shown_by_page():
    view = viewer(pdf(["The first page.", "The second page."]))
    assert (view.shape().pages, view.page(2).text) == (2, "The second page.")
    for look in (lambda: view.page(3), lambda: view.picture(PicturePlace(page=3))):
        with pytest.raises(Refusal, match="no page 3"):
            look()


def banked(task_id, verdict="block", **fields):
    asked = ReviewRequest(verdict=verdict, **fields)
    return hashes_to_bank(subject_of(task_id), asked, InProcess())


def scenes_matched(hashed):
    index = banks.Index([banks.Entry(0, "", "", pdq, "", "") for pdq in hashed.hashes], 0)
    return [seed for seed in range(3) if index.near(hashes_of(Picture(scenery(seed)))[0], 31)]


def test_a_video_banks_the_marked_frames_else_the_flagged_ones_else_all():
    scenes = [scenery(seed) for seed in range(3)]
    clip = video(lambda time_s: scenes[int(time_s)], 3, fps=4)
    seen = {"lane": "visual", "origin": "frame", "detector": "zero_shot", "model": ""}
    evidence = [Evidence(**seen, category="spam", score=0.6, time_s=2.2)]
    flagged = judged(0.6, content=clip, modality="video", evidence=evidence)
    assert scenes_matched(banked(flagged, span=(1, 2))) == [1]
    assert scenes_matched(banked(flagged)) == [2]
    assert scenes_matched(banked(judged(0.1, "allow", content=clip))) == [0, 1, 2]
    assert banked(flagged, "allow").hashes == banked(flagged, bank=False).hashes == []
    with pytest.raises(Refusal, match="starts after the file ends"):
        banked(flagged, span=(9, 10))


TITLE, SPEECH = finding("text"), finding("asr", time_s=1.0, end_s=2.0)
WEAPON = finding("frame", "weapons", time_s=2.2)


@pytest.mark.parametrize(
    ("task", "asked", "scenes"),
    [
        pytest.param({"evidence": [TITLE]}, {}, [], id="title"),
        pytest.param({"evidence": [TITLE]}, {"bank": True}, [0, 1, 2], id="title-but-told-to"),
        pytest.param({"evidence": [TITLE]}, {"span": (1, 2)}, [1], id="title-and-marked-frames"),
        pytest.param({"text": "A title"}, {}, [], id="title-that-no-detector-saw"),
        pytest.param({"passages": [Reading(text="Hi", origin="asr")]}, {}, [], id="unflagged-talk"),
        pytest.param({"evidence": [SPEECH]}, {"span": (1, 2)}, [], id="marked-speech"),
        pytest.param({"evidence": [TITLE, WEAPON]}, {"category": "spam"}, [], id="for-the-title"),
        pytest.param({"evidence": [TITLE, WEAPON]}, {"category": "weapons"}, [2], id="for-a-frame"),
        pytest.param({"evidence": [finding("ocr", time_s=0.2)]}, {}, [0], id="text-in-a-frame"),
    ],
)
def test_a_video_banks_only_the_frames_that_offended(task, asked, scenes):
    shots = [scenery(seed) for seed in range(3)]
    clip = video(lambda time_s: shots[int(time_s)], 3, fps=2)
    hashed = banked(judged(0.6, content=clip, modality="video", **task), **asked)
    assert scenes_matched(hashed) == scenes
    assert bool(hashed.notes) == (not scenes)


def test_a_marked_page_is_banked_only_for_a_flagged_picture_or_on_request():
    letter = pdf(["An advert for cheap watches. " * 30] * 2)
    found = [finding("text", page=1), finding("frame", page=2)]
    task_id = judged(0.6, content=letter, modality="document", evidence=found)
    assert banked(task_id, page=1).hashes == []
    assert banked(task_id, page=1, bank=True).hashes == banked(task_id, page=2).hashes != []


def test_a_document_never_joins_the_bank_whole():
    assert banked(judged(0.6, content=pdf(["An advert."] * 2), modality="document")).hashes == []


def test_a_plain_or_expired_picture_can_be_blocked_and_says_why_it_is_not_banked():
    task_id = judged(0.6, content=encoded(Image.new("RGB", (200, 200), "grey")))
    assert "too plain" in banked(task_id).notes[0]
    blobs().delete(subject_of(task_id).request.digests[0])
    assert "expired" in banked(task_id).notes[0]
    assert "expired" in case_of(subject_of(task_id), 0, InProcess()).file_error
