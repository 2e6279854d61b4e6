import pytest

import shokado


@pytest.mark.parametrize(
    ("text", "is_spam"),
    [
        ("You have won! Click here: www.example.com", True),
        ("Earn $500 a day from home, DM me", True),
        ("FR33 G1FT C4RD, cl1ck h3re", True),
        ("兼职刷单，日赚三百，加我", True),
        ("Subscribe to my channel for more recipes", True),
        ("Click here to read the report.", False),
        ("I work from home on Fridays.", False),
        ("今天的天气很好", False),
    ],
)
def test_spam_is_told_from_text_with_the_same_words(configure, text, is_spam):
    configure(text_detectors="spam")
    assert shokado.moderate(text=text).flagged == is_spam


def test_self_promotion_is_held_and_not_blocked():
    assert shokado.moderate(text="Check out my new song").verdict == "review"
