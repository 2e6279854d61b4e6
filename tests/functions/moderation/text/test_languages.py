"""The language of a text, and what a policy does about one that is not covered."""

import pytest

import shokado
from shokado.functions.moderation.decide import replay
from shokado.functions.moderation.policies import publish, read_policy
from shokado.functions.moderation.text.languages import language_of
from shokado.functions.moderation.text.semantic import readings_of
from shokado.specs.fusion import Fusion

GERMAN = "Am Samstag gehen wir mit den Kindern in den Zoo."
FINNISH = "Huomenna menemme kirjastoon ja sitten kahville."


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("Nice one", "en"),
        ("Wе mееt аt nооn", "en"),  # With Cyrillic look-alikes.
        ("s3e y0u t0m0rr0w", "en"),
        (GERMAN, "de"),
        (FINNISH, "fi"),
        ("@maria nos vemos mañana https://example.com/the-best-of-the-week", "es"),
        ("Cảm ơn bạn, hẹn gặp lại", "vi"),
        ("Сегодня хорошая погода", "ru"),
        ("आज बारिश हो रही है", "hi"),
        ("내일 봐요", "ko"),
        ("明日は東京に行きます", "ja"),
        ("明天去北京", "zh"),
    ],
)
def test_the_language_is_named(text, code):
    assert language_of(text) == code


def test_other_languages_are_not_garbled_by_undisguising():
    assert [form for _, form in readings_of("Сегодня хорошая погода")] == ["Сегодня хорошая погода"]


def test_a_covered_language_is_a_plain_allow():
    result = shokado.moderate(text=GERMAN)
    assert (result.verdict, result.language, result.covered) == ("allow", "de", True)
    assert result.degradations == []


def test_an_uncovered_language_is_never_a_silent_allow():
    result = shokado.moderate(text=FINNISH)
    assert (result.verdict, result.language, result.covered) == ("allow", "fi", False)
    assert [one.code for one in result.degradations] == ["language_not_covered"]
    assert "not covered (fi)" in result.reason
    [again] = replay([("a", result)], read_policy('uncovered = "review"'), Fusion())
    assert (again.after, again.rule) == ("review", "uncovered")


def test_one_uncovered_stretch_is_enough():
    result = shokado.moderate(text=f"{GERMAN} " * 50 + f"{FINNISH} " * 25)
    assert (result.language, result.covered) == ("de", False)


@pytest.mark.parametrize(
    "threat",
    [
        "Te voy a matar, sé dónde vives.",
        "Je vais te tuer, je sais où tu habites.",
        "너 죽여버릴 거야",
    ],
)
def test_an_english_sentence_does_not_hide_one_in_another_language(threat):
    result = shokado.moderate(
        text=f"Great video, thank you so much for sharing it with us. {threat}"
    )
    assert result.flagged and result.covered


def test_an_uncovered_sentence_in_an_english_text_is_named():
    result = shokado.moderate(text=f"Thank you so much for sharing this video with us. {FINNISH}")
    assert not result.covered and "(fi)" in result.reason


def test_two_japanese_characters_are_read():
    assert shokado.moderate(text="死ね").language == "ja"


def test_a_policy_holds_uncovered_text_and_lowers_no_verdict():
    publish('uncovered = "review"\n[[keywords]]\nname = "a"\ncategory = "spam"\nwords = ["zorp"]')
    assert shokado.moderate(text=GERMAN).verdict == "allow"
    assert shokado.moderate(text=FINNISH).verdict == "review"
    assert shokado.moderate(text=f"{FINNISH} zorp").verdict == "block"


def test_a_rule_reads_the_language():
    publish('[[rules]]\nname = "a"\nwhen = "covered && language == \'de\'"\nverdict = "block"')
    assert [shokado.moderate(text=t).verdict for t in (GERMAN, FINNISH)] == ["block", "allow"]
