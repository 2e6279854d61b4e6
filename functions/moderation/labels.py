"""A classifier's own labels as a policy's categories."""

from collections.abc import Sequence

from shokado.functions.moderation.detectors import Signal
from shokado.specs.policies import LabelMap
from shokado.specs.refusals import Refusal


def signals_from_labels(
    outputs: Sequence[dict[str, float]], maps: Sequence[LabelMap], section: str
) -> list[Signal]:
    signals = []
    for number, output in enumerate(outputs):
        for wanted in maps:
            names = {label.lower() for label in wanted.labels}
            if own := {label: v for label, v in output.items() if label.lower() in names}:
                best = max(own, key=own.__getitem__)
                signals.append(Signal(number, wanted.category, own[best], detail=best))
    if outputs and not signals:
        # It would pass everything, and look as if it had checked.
        raise Refusal(
            "invalid_policy",
            f"The policy's {section} name none of the classifier's labels.",
            "Map at least one of its labels to a category, or turn the detector off.",
        )
    return signals
