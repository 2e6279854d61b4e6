"""From each detector's scores to one score per category.

Until labels are fitted, a category's score is the highest that any detector gave it. A fitted
fusion is logistic in the detectors' log-odds, with no negative weight, so that a stronger
finding never lowers a score. A detector that the labels said too little about keeps its say.
"""

import math
from collections.abc import Iterable, Mapping

from shokado.functions.moderation.learned.serving import serving
from shokado.specs.fusion import Fusion, Logistic
from shokado.specs.moderation import Score

# Scores nearer than this to 0 or 1 are not told apart.
EDGE = 1e-3
NUISANCES = frozenset({"spam", "contact-details"})
# A category that they know is not the others' to weigh, and they have seen the labels already.
PROTOTYPES = frozenset({"picture_prototypes", "text_prototypes"})


def probability(model: Logistic, by_detector: Mapping[str, float]) -> float:
    terms = (w * strength(by_detector.get(name, 0.0)) for name, w in model.weights.items())
    return 0.5 + 0.5 * math.tanh((model.bias + sum(terms)) / 2)


def strength(score: float) -> float:
    """Log-odds, counted from the lowest score, so that a detector that did not run adds nothing."""
    clipped = min(max(score, EDGE), 1 - EDGE)
    return math.log(clipped / (1 - clipped)) - math.log(EDGE / (1 - EDGE))


def can_be_fused(score: Score) -> bool:
    """A hash match is a fact, and labels for harm say nothing about spam."""
    is_apart = score.origin == "hash" or score.detector in PROTOTYPES
    return not is_apart and score.category not in NUISANCES


def highest(pairs: Iterable[tuple[str, float]]) -> dict[str, float]:
    best: dict[str, float] = {}
    for key, value in pairs:
        best[key] = max(value, best.get(key, 0.0))
    return best


def aligned(scores: Mapping[str, float], overall: float) -> dict[str, float]:
    """No category is likelier than "any category", and the likeliest stands for it."""
    top = max(scores, key=scores.__getitem__, default=None)
    return {name: overall if name == top else min(v, overall) for name, v in scores.items()}


def fuse(scores: list[Score], fusion: Fusion) -> dict[str, float]:
    """Each category's score, highest first."""
    fitted = fusion.overall.weights if fusion.overall else {}
    learnt = [s for s in scores if s.detector in fitted and can_be_fused(s)]
    fused = highest((s.category, s.value) for s in learnt)
    if fusion.overall and learnt:
        for name in fused.keys() & fusion.categories.keys():
            own = highest((s.detector, s.value) for s in learnt if s.category == name)
            fused[name] = probability(fusion.categories[name], own)
        overall = probability(fusion.overall, highest((s.detector, s.value) for s in learnt))
        fused = aligned(fused, overall)
    direct = ((s.category, s.value) for s in scores if s not in learnt)
    merged = highest([*fused.items(), *direct])
    return dict(sorted(merged.items(), key=lambda pair: -pair[1]))


def risk(fused: Mapping[str, float]) -> float:
    """Many a harmless post states an address, so that counts only once it looks like a lure."""
    counted = (v for name, v in fused.items() if name != "contact-details" or v >= 0.5)
    return max(counted, default=0.0)


def active_fusion() -> Fusion:
    return serving().fusion
