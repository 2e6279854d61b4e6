"""Spam and scams in any language, by trained heads."""

from collections.abc import Sequence

from shokado.functions.moderation.detectors import Findings, Passage, Signal
from shokado.functions.moderation.text.heads import heads_for, slot_of
from shokado.functions.moderation.text.semantic import rate_with, readings_of, worth_reporting
from shokado.functions.runtime.runners import Runners
from shokado.specs.policies import Policy

# English and Chinese are embedded for spam alone, so only where their n-grams leave a doubt.
# The other languages were embedded for abuse already, and have fewer known n-grams.
DOUBTFUL, ALWAYS = (0.1, 1.0), (0.0, 1.0)
# The sets call a request to subscribe spam as surely as a scam. A person must tell those apart, so
# scores from the first of these are pressed under the second, and under the default block.
PRESSED_FROM, HIGHEST = 0.9, 0.96


def _short_of_a_block(score: float) -> float:
    share = (HIGHEST - PRESSED_FROM) / (1 - PRESSED_FROM)
    return min(score, PRESSED_FROM + share * (score - PRESSED_FROM))


def detect_spam(passages: Sequence[Passage], policy: Policy, runners: Runners) -> Findings:
    heads, readings = heads_for("spam"), [list(readings_of(one.text)) for one in passages]
    texts = dict.fromkeys(text for own in readings for _, text in own)
    ratings = rate_with(heads, [t for t in texts if slot_of(t) == "mul"], runners, ALWAYS)
    ratings |= rate_with(heads, [t for t in texts if t not in ratings], runners, DOUBTFUL)
    signals = []
    for index, own in enumerate(readings):
        highest_last = sorted(((span, ratings[t]) for span, t in own), key=lambda r: r[1].overall)
        signals += worth_reporting(
            Signal(index, "spam", _short_of_a_block(rating.overall), span, model=rating.model)
            for span, rating in dict(highest_last).items()
        )
    return Findings(heads.version, signals)
