"""Cut and corrupted files through the server: each gives a result or a refusal."""

import math
import os
import random
from collections import Counter

import pytest

from tests.support.damage import damaged
from tests.support.formats import (
    SOUNDS,
    VIDEOS,
    amr_file,
    binary_workbook,
    outlook_message,
    photoshop,
    sound_file,
    video_file,
)
from tests.support.office import run, word_file, workbook, zipped
from tests.support.samples import sign
from tests.support.sniff import picture, recording

ABOUT_THE_FILE = {
    "empty", "corrupt", "encrypted", "unsupported_format", "too_large", "too_many_pixels",
    "too_long", "too_many_pages", "too_deep",
}  # fmt: skip


def generated():
    yield from ((f, picture(f)) for f in ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "AVIF", "HEIF"))
    for muxer, sound, video in [
        ("wav", "pcm_s16le", None),
        ("mp3", "mp3", None),
        ("ogg", "libopus", None),
        ("mp4", "aac", "libx264"),
        ("webm", "libopus", "libvpx"),
        ("avi", "mp3", "mpeg4"),
    ]:
        yield muxer, recording(muxer, sound, video)
    yield from ((f, picture(f)) for f in ("ICO", "JPEG2000"))
    yield "psd", photoshop(sign("A", size=(64, 48)))
    yield "svg", b'<svg xmlns="http://www.w3.org/2000/svg"><text y="20">Valve 7</text></svg>'
    yield from ((format, sound_file(format)) for format in SOUNDS)
    yield from ((format, video_file(format)) for format in VIDEOS)
    yield "amr", amr_file()
    yield "xlsb", binary_workbook([["Item", "Price"], ["Tea", 2.25]])
    yield "msg", outlook_message("Keys", "They are with the porter.")
    yield "rtf", rb"{\rtf1\ansi Dear {\strike old} reader\par}"
    yield "html", b"<!doctype html><html><body><h1>Returns</h1><p>Within 30 days.</p></body></html>"
    yield "eml", b"From: a@example.org\r\nTo: b@example.org\r\nSubject: Keys\r\n\r\nAt the desk."
    yield "zip", zipped({"a.txt": "Dear reader", "b.png": picture("PNG")})
    yield "docx", word_file(f"<w:p>{run('Dear reader')}</w:p>")
    yield "xlsx", workbook(lambda _, sheet: sheet.write_row("A1", ["Tea", 2.25]))
    yield "csv", 'item;price\r\n"Café; large";2,25\r\nBun;1,75\r\n'.encode("utf-16")


def outcomes_of(guarded, files, each, seed, folder):
    """A file that goes wrong is kept in `folder`."""
    outcomes, faults = Counter(), []
    for name, whole in files:
        for number, data in enumerate(damaged(whole, random.Random(f"{seed} {name}"), each)):
            # This target sees and hears, so a model is needed only for a scan.
            response = guarded.prepare(data, target="gemini-2.0", max_tokens="4000")
            answer = response.json()
            outcomes[code := answer.get("code", "result")] += 1
            # The pool's last resort: in-process, this would have been a bare exception.
            is_uncaught = "decoder failed" in answer.get("cause", "")
            is_sound = code in ABOUT_THE_FILE or answer.get("tokens", 4001) <= 4000
            if is_uncaught or not is_sound or str(guarded.home) in response.text:
                (folder / f"{number}-{name}").write_bytes(data)
                faults.append(f"{folder}/{number}-{name}: {response.text[:300]}")
            outcomes["of which the decoder crashed"] += "decoder crashed" in answer.get("cause", "")
    print(dict(outcomes.most_common()))
    assert faults == []
    guarded.assert_goes_on()
    return outcomes


def test_generated_files(guarded, tmp_path):
    outcomes = outcomes_of(guarded, generated(), 5, 0, tmp_path)
    assert outcomes["result"] > 10 and outcomes["corrupt"] > 10


@pytest.mark.long
def test_every_public_file(guarded, shared_data, tmp_path):
    """DAMAGE_SEED gives other damage."""
    found = (*shared_data.glob("*formats/*"), *shared_data.glob("*reports/*"))
    paths = sorted(path for path in found if path.is_file())
    files = [
        (p.name, p.read_bytes()) for p in paths if p.name not in ("SOURCE.txt", "manifest.json")
    ]
    each = math.ceil(3000 / len(files))
    # OCR reads a drawn page, never the damaged bytes, and would take most of the time.
    with guarded.switched(decode_timeout_s=120, ocr="never"):
        outcomes_of(guarded, files, each, os.environ.get("DAMAGE_SEED", 0), tmp_path)
