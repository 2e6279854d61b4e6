"""The gateway and the worker only pass things on. Text and pixels are worked on in a service."""

import contextlib
import contextvars
import io
import random

import docx
import pytest

from shokado.functions.budget import text
from shokado.functions.document import counting
from shokado.functions.moderation import banks
from shokado.functions.moderation.hashes import hashes_of_file
from shokado.functions.runtime.guarded import Guarded
from shokado.functions.runtime.runners import InProcess
from shokado.functions.stores.media import Media
from shokado.functions.verbs.moderate import moderate
from shokado.functions.verbs.prepare import prepare
from shokado.specs.options import PrepareOptions
from shokado.specs.payloads import Picture
from tests.support.moderation import captioned, encoded, scenery
from tests.support.office import written
from tests.support.samples import pdf, slideshow

WORDS = ["rent", "deposit", "tenant", "shall", "pay", "the", "month", "before", "keys", "notice"]
PARAGRAPHS = [" ".join(random.Random(n).choices(WORDS, k=90)) + "." for n in range(300)]
_in_model = contextvars.ContextVar("in_model", default=False)


class Services(Guarded):
    def infer(self, model, items):
        token = _in_model.set(True)
        try:
            return super().infer(model, items)
        finally:
            _in_model.reset(token)


@pytest.fixture
def services():
    with contextlib.closing(Services(1)) as runners:
        yield runners


def letter():
    document = docx.Document()
    for paragraph in PARAGRAPHS:
        document.add_paragraph(paragraph)
    document.add_picture(io.BytesIO(encoded(scenery(1))))
    return written(document)


FILES = {
    "text": lambda: ["\n\n".join(PARAGRAPHS).encode()],
    "docx": lambda: [letter()],
    "pdf": lambda: [pdf(PARAGRAPHS[:40])],
    "csv": lambda: ["".join(f"{n},{WORDS[n % 7]},{n * 3}\n" for n in range(20_000)).encode()],
    "two": lambda: [letter(), pdf(PARAGRAPHS[:40])],
}


@pytest.mark.parametrize("kind", FILES)
def test_a_long_text_is_fitted_in_a_decoder_to_the_same_result(kind, services, monkeypatch):
    files = [Media(data=data) for data in FILES[kind]()]
    options = PrepareOptions(target="claude-4.5", max_tokens=4000)
    expected, counted, estimate = prepare(files, options, InProcess()), [], text.estimate_tokens
    monkeypatch.setattr(
        text, "estimate_tokens", lambda one, *rule: counted.append(len(one)) or estimate(one, *rule)
    )
    found = prepare(files, options, services)
    assert found.model_dump_json(exclude={"timings"}) == expected.model_dump_json(
        exclude={"timings"}
    )
    assert sum(counted) < 5 * counting.FEW_CHARACTERS < sum(map(len, PARAGRAPHS[:40])) + 2000


def test_text_stays_with_a_caller_that_alone_has_the_tokenizer(services, monkeypatch):
    for module in (text, counting):
        monkeypatch.setattr(module, "own_counter", lambda _: lambda one: len(one.split()))
    options = PrepareOptions(target="text", max_tokens=4000)
    found = prepare([Media(data=FILES["text"]()[0])], options, services)
    assert 3800 < len(found.text.split()) <= 4000


@pytest.mark.model
def test_moderation_opens_no_frame_in_its_caller(services, monkeypatch, configure):
    configure(text_detectors="keywords")
    frames = [scenery(1), captioned(scenery(2), "Meet me at noon"), scenery(3)]
    video, opened, pil = Media(data=slideshow(frames)), [], Picture.pil
    monkeypatch.setattr(Picture, "pil", lambda self: opened.append(_in_model.get()) or pil(self))
    banks.add("banned", hashes_of_file(Media(data=encoded(frames[2])), services), "spam")
    result = moderate(video, None, None, services)
    assert [run.error for run in result.detectors if run.error] == []
    assert result.verdict == "block" and "Meet me at noon" in [p.text for p in result.passages]
    assert opened and all(opened)
