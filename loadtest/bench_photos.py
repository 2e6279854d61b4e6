"""`ask` about real photos with the local model, beside the same model on five tiles of each.

A model wrote the questions and their answers from looking at the photos.
"""

import io
import re
import time
from collections.abc import Iterator
from importlib.resources import files

import av
from PIL import Image, ImageOps

import shokado
from loadtest.bench_moderation import configured
from loadtest.harness import Row, shared

ANSWER_TOKENS, FIVE_TILES = 16, 320
# By photo, each question with a pattern for a right answer. Many are about something small.
QUESTIONS = {
    "data/moderation/pdq/dih/bridge-1-original.jpg": {
        "Is there a bridge?": "yes",
        "Is there a boat?": "no",
        "What stands to the right of the tree?": "pole|post|bridge|lamp",
        "What is behind the tree?": "river|water|lake|bridge",
    },
    "data/formats/exif6-landscape.jpg": {
        "What number is in the middle?": "6",
        "Is the sky cloudy?": "yes",
        "Is there a house?": "no",
        "What falls from the cliff?": "water",
    },
    "data/formats/12bit-422-odd.avif": {
        "What animal is the statue?": "fox",
        "Is there more than one statue?": "yes",
        "What lies on the ground?": "leaves",
        "What colour is the nearest statue?": "white|gr[ae]y",
    },
    "data/formats/irot90.avif": {
        "What colour is her hair?": "yellow|blond",
        "What colour is her skirt?": "red",
        "What is in the bottom left corner?": "leaf|leaves",
        "Are her eyes open?": "no",
    },
    "matplotlib:mpl-data/sample_data/grace_hopper.jpg": {
        "Is the person wearing glasses?": "yes",
        "What is behind the person?": "flag",
        "What colour is the shirt?": "white",
        "Does the person have a beard?": "no",
    },
    "sklearn:datasets/images/flower.jpg": {
        "What colour is the flower?": "orange|peach",
        "How many flowers are there?": "2|two",
        "Is there a bee?": "no",
    },
    "sklearn:datasets/images/china.jpg": {
        "What kind of building is it?": "pagoda|tower|temple",
        "Is there a lake?": "yes",
        "Is it night?": "no",
    },
    "data/video/bikes.mp4@4": {
        "What does the man have on his head?": "helmet",
        "Is there a motorcycle?": "yes",
        "What colour is the man's shirt?": "black",
    },
    "data/video/bikes.mp4@6.5": {
        "What leans against the fence?": "bi(cycl|k)e",
        "Are there cars?": "yes",
        "Is there a horse?": "no",
    },
    "data/video/bikes.mp4@8.5": {
        "What leans against the wall?": "bi(cycl|k)e",
        "Is there a door?": "yes",
    },
    "data/video/bigbuckbunny_5s.mp4@3": {
        "What animal is it?": "rabbit|bunny",
        "Are there rocks?": "yes",
    },
}


def photo(name: str) -> bytes:
    """As a JPEG with a phone's long side."""
    package, _, inside = name.partition(":")
    path, _, time_s = name.partition("@")
    if time_s:
        with av.open(shared(path)) as video:
            image = next(f for f in video.decode(video=0) if f.time >= float(time_s)).to_image()
    else:
        image = Image.open(files(package) / inside if inside else shared(path))
    upright = ImageOps.exif_transpose(image).convert("RGB")
    ImageOps.contain(upright, (4032, 4032)).save(out := io.BytesIO(), "JPEG", quality=90)
    return out.getvalue()


def asked(photos: dict[str, bytes], **options: int) -> tuple[int, float]:
    """How many answers are right, and the CPU time of one."""
    right, started = [], time.process_time()
    for name, questions in QUESTIONS.items():
        for question, pattern in questions.items():
            said = shokado.ask(photos[name], question, max_answer_tokens=ANSWER_TOKENS, **options)
            right.append(re.search(rf"\b({pattern})", said.answer, re.IGNORECASE) is not None)
    return sum(right), (time.process_time() - started) / len(right)


def rows() -> Iterator[Row]:
    photos, count = {name: photo(name) for name in QUESTIONS}, sum(map(len, QUESTIONS.values()))
    with configured():
        shokado.ask(next(iter(photos.values())), "Is there a tree?", max_answer_tokens=1)
        right, cpu_s = asked(photos)
        tiled_right, tiled_s = asked(photos, max_picture_tokens=FIVE_TILES)
    result = (
        f"{tiled_s / cpu_s:.1f}x five tiles ({cpu_s:.1f} s CPU against {tiled_s:.1f}); "
        f"{right} of {count} right against {tiled_right}"
    )
    is_met = tiled_s >= 3 * cpu_s and right >= tiled_right
    yield Row("`ask` about a photo, local model", result, "3x, no worse", is_met)
