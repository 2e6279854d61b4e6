"""What the detectors found, as evidence with a place, and the verdict as a sentence."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from shokado.functions.moderation.coverage import caveat, uncovered
from shokado.functions.moderation.decide import Decision
from shokado.functions.moderation.detectors import ANY, Findings, Frame, Passage, Signal, Slice
from shokado.functions.moderation.fusion import aligned
from shokado.specs.moderation import LANE_OF, DetectorRun, Evidence, Origin, Score
from shokado.specs.policies import Policy

MAX_EVIDENCE = 100
LONGEST_QUOTE = 300
# Findings of one kind that are no further apart than this are one stretch of the video.
SAME_STRETCH_S = 1.5
_OUTCOMES = {"allow": "Allowed", "review": "Held for review", "block": "Blocked"}
_PLACES = {
    "text": "the text",
    "asr": "the speech",
    "ocr": "text in the picture",
    "frame": "the picture",
    "hash": "the picture",
    "sound": "the sound",
}


def locate(
    detector: str,
    findings: Findings,
    items: Sequence[Passage | Frame | Slice],
    origin: Origin = "frame",
) -> Iterator[Evidence]:
    """Give each signal the place of its item. A passage brings its own origin."""
    for signal in _without_any(findings.signals):
        item = items[signal.item]
        source = item.origin if isinstance(item, Passage) else origin
        found = Evidence(
            lane=LANE_OF[source],
            origin=source,
            category=signal.category,
            score=round(signal.score, 6),
            time_s=item.time_s,
            end_s=None if isinstance(item, Frame) else item.end_s,
            page=None if isinstance(item, Slice) else item.page,
            box=signal.box,
            detector=detector,
            model=signal.model or findings.model,
            detail=signal.detail,
        )
        if isinstance(item, Passage):
            start, end = found.span = signal.span or (0, len(item.text))
            found.quote = item.text[start : min(end, start + LONGEST_QUOTE)]
            found.box = signal.box or item.box
        yield found


def _without_any(signals: list[Signal]) -> Iterator[Signal]:
    """Fold each item's overall score into its categories."""
    by_item = defaultdict(list)
    for signal in signals:
        if not math.isfinite(signal.score):
            raise ValueError("a score is not a number")
        by_item[signal.item].append(signal)
    for own in by_item.values():
        named = [signal for signal in own if signal.category != ANY]
        overall = max((s for s in own if s.category == ANY), key=lambda s: s.score, default=None)
        if overall is None:
            yield from named
        elif not named:
            yield replace(overall, category="other")
        else:
            scores = aligned({str(i): s.score for i, s in enumerate(named)}, overall.score)
            yield from (replace(s, score=scores[str(i)]) for i, s in enumerate(named))


def scores_of(found: Sequence[Evidence]) -> list[Score]:
    best: dict[tuple[str, Origin, str], float] = {}
    for one in found:
        key = one.detector, one.origin, one.category
        best[key] = max(one.score, best.get(key, 0.0))
    return [Score(detector=d, origin=o, category=c, value=v) for (d, o, c), v in best.items()]


def worth_showing(found: Sequence[Evidence], decision: Decision, policy: Policy) -> list[Evidence]:
    """What reaches its threshold, and the best for each category behind the verdict."""
    limits = {}
    for category in {one.category for one in found}:
        review = policy.threshold(category, decision.tier).review
        limits[category] = 0.5 if review == "never" else review
    for category in decision.categories:
        best = max(one.score for one in found if one.category == category)
        limits[category] = min(limits[category], best)
    kept = _joined([one for one in found if one.score >= limits[one.category]])
    kept.sort(key=lambda one: (-one.score, one.time_s or 0, one.page or 0))
    # When there is too much, each category and origin still keeps its best.
    firsts = {(one.category, one.origin): index for index, one in reversed(list(enumerate(kept)))}
    order = list(dict.fromkeys([*firsts.values(), *range(len(kept))]))[:MAX_EVIDENCE]
    return [kept[index] for index in sorted(order)]


def _joined(found: list[Evidence]) -> list[Evidence]:
    joined: list[Evidence] = []
    latest: dict[tuple[object, ...], Evidence] = {}
    for one in sorted(found, key=lambda one: one.time_s or 0):
        key = one.detector, one.origin, one.category, one.quote, one.detail, one.member
        last = latest.get(key)
        if last and last.time_s is not None and one.time_s is not None:
            last_seen_s = last.end_s or last.time_s
            if one.time_s - last_seen_s <= SAME_STRETCH_S:
                last.end_s = max(last_seen_s, one.end_s or one.time_s)
                last.score = max(last.score, one.score)
                continue
        latest[key] = one.model_copy()
        joined.append(latest[key])
    return joined


def sentence(
    decision: Decision, evidence: list[Evidence], runs: list[DetectorRun], policy: Policy
) -> str:
    """It quotes nothing, so that it can be logged or sent on without repeating the abuse."""
    clauses = []
    if rule := decision.matched:
        clauses.append(f"rule {rule.name!r} applies" + (f", as {rule.reason}" * bool(rule.reason)))
    if decision.categories:
        clauses.append(_finding(decision, evidence))
    clauses += [f"the {run.name} check failed ({run.error})" for run in runs if run.error]
    clauses += [f"rule {error}" for error in decision.rule_errors]
    why = "; ".join(clauses) or "nothing reached a threshold"
    if codes := uncovered(runs):
        why += f"; {caveat(codes)}"
    basis = f"automated checks under policy {policy.name!r}, version {policy.version}"
    return f"{_OUTCOMES[decision.verdict]} by {basis}: {why}."


def _finding(decision: Decision, evidence: list[Evidence]) -> str:
    category, score = next(iter(decision.categories.items()))
    best = next(one for one in evidence if one.category == category)
    place = _PLACES[best.origin]
    if best.time_s is not None:
        minutes, seconds = divmod(int(best.time_s), 60)
        place += f" at {minutes}:{seconds:02}"
    elif best.page is not None:
        place += f" on page {best.page}"
    if best.member is not None:
        place += " of an enclosed file"
    if best.origin == "hash":
        return f"{place} matches a picture that is banked as {category} ({best.detail})"
    finding = f"{place} scored {score:.2f} for {category}"
    if decision.limit is None:
        return finding
    return f"{finding}, where the threshold to {decision.verdict} is {decision.limit:.2f}"
