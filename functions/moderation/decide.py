"""From scores to a verdict. It reads nothing but its arguments, so a stored result replays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, get_args

from shokado.functions.moderation import rules
from shokado.functions.moderation.coverage import uncovered
from shokado.functions.moderation.fusion import fuse, highest, risk
from shokado.specs.fusion import Fusion
from shokado.specs.moderation import DetectorRun, Moderation, Score, Verdict
from shokado.specs.policies import Policy, Rule, Tier

Conditional = TypeVar("Conditional", Rule, Tier)


@dataclass
class Decision:
    verdict: Verdict
    rule: str
    risk: float
    category_scores: dict[str, float]
    tier: Tier | None
    # Those behind the verdict, the deciding one first.
    categories: dict[str, float] = field(default_factory=dict)
    # The threshold that the deciding category reached, or the rule that held.
    limit: float | None = None
    matched: Rule | None = None
    rule_errors: list[str] = field(default_factory=list)


def decide(
    scores: list[Score],
    detectors: Sequence[DetectorRun],
    modality: str | None,
    context: dict[str, Any],
    policy: Policy,
    fusion: Fusion,
) -> Decision:
    fused = fuse(scores, fusion)
    by_origin = {
        str(origin): highest((s.category, s.value) for s in scores if s.origin == origin)
        for origin in rules.ORIGINS
    }
    facts = rules.variables(policy, fused, by_origin, risk(fused), modality, context, detectors)
    tier, broken_tiers = _first_that_holds(policy.tiers, facts)
    rule, broken_rules = _first_that_holds(policy.rules, facts)

    decision = Decision("allow", "no-threshold-reached", risk(fused), fused, tier)
    _apply_thresholds(decision, policy)
    if uncovered(detectors):
        _apply_uncovered(decision, policy)
    if rule:
        _apply_rule(decision, rule)
    broken: list[tuple[Rule | Tier, str]] = [*broken_tiers, *broken_rules]
    decision.rule_errors = [f"{one.name!r} could not be evaluated: {why}" for one, why in broken]

    # What could not be checked is not clean. A broken rule that could only allow is no risk.
    doubts = [f"failed:{run.name}" for run in detectors if run.error] + [
        f"rule-error:{one.name}"
        for one, _ in broken
        if isinstance(one, Tier) or one.verdict != "allow"
    ]
    if doubts and decision.verdict == "allow":
        decision.verdict, decision.rule, decision.matched = "review", doubts[0], None
    return decision


def _first_that_holds(
    candidates: Iterable[Conditional], facts: dict[str, Any]
) -> tuple[Conditional | None, list[tuple[Conditional, str]]]:
    broken: list[tuple[Conditional, str]] = []
    for candidate in candidates:
        try:
            if rules.holds(candidate.when, facts):
                return candidate, broken
        except rules.RuleError as error:
            broken.append((candidate, str(error)))
    return None, broken


def _apply_thresholds(decision: Decision, policy: Policy) -> None:
    levels: tuple[Verdict, ...] = ("block", "review")
    for verdict in levels:
        for category, score in decision.category_scores.items():
            limit = getattr(policy.threshold(category, decision.tier), verdict)
            if limit == "never" or score < limit:
                continue
            if not decision.categories:
                within = f"{decision.tier.name}:" if decision.tier else ""
                decision.verdict, decision.limit = verdict, limit
                decision.rule = f"threshold:{within}{category}"
            decision.categories[category] = score


def _apply_uncovered(decision: Decision, policy: Policy) -> None:
    order = get_args(Verdict)
    if order.index(policy.uncovered) > order.index(decision.verdict):
        decision.verdict, decision.rule, decision.limit = policy.uncovered, "uncovered", None


def _apply_rule(decision: Decision, rule: Rule) -> None:
    decision.verdict, decision.rule = rule.verdict, rule.name
    decision.matched, decision.limit = rule, None
    named = rules.categories_named(rule.when)
    behind = {name: v for name, v in decision.category_scores.items() if name in named and v > 0}
    # A rule over several categories holds for the highest, not for one that hardly scored.
    least = max(behind.values(), default=0.0) / 2
    behind = {name: score for name, score in behind.items() if score >= least}
    decision.categories = {} if rule.verdict == "allow" else behind | decision.categories


@dataclass(frozen=True)
class Replayed:
    name: str
    before: Verdict
    after: Verdict
    rule: str


def replay(
    results: Iterable[tuple[str, Moderation]], policy: Policy, fusion: Fusion
) -> Iterator[Replayed]:
    """Decide stored results again. No detector runs, so new keywords and descriptions do not."""
    for name, old in results:
        new = decide(old.scores, old.detectors, old.modality, old.context, policy, fusion)
        yield Replayed(name, old.verdict, new.verdict, new.rule)


def under_both(
    results: Iterable[tuple[str, Moderation]], current: Policy, draft: Policy, fusion: Fusion
) -> Iterator[Replayed]:
    """A stored verdict may come from an earlier policy, so it is not what the draft changes."""
    for result in results:
        [now], [then] = (replay([result], policy, fusion) for policy in (current, draft))
        yield replace(then, before=now.after)
