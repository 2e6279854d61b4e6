"""Which languages a request's text was in, and whether moderation knows them."""

from collections.abc import Iterable

from shokado.specs.moderation import DetectorRun, LanguageRead
from shokado.specs.results import Degradation


def merged(languages: Iterable[LanguageRead]) -> list[LanguageRead]:
    """One for each code, the most read first."""
    totals: dict[str, LanguageRead] = {}
    for one in languages:
        total = totals.setdefault(one.code, one.model_copy(update={"characters": 0}))
        total.characters += one.characters
        total.covered &= one.covered
    return sorted(totals.values(), key=lambda one: (-one.characters, one.code))


def main_language(runs: Iterable[DetectorRun]) -> str | None:
    return next((one.code for run in runs for one in run.languages), None)


def uncovered(runs: Iterable[DetectorRun]) -> list[str]:
    return [one.code for run in runs for one in run.languages if not one.covered]


def caveat(codes: list[str]) -> str:
    return f"text in a language that is not covered ({', '.join(codes)}) may hide abuse"


def coverage_notes(codes: list[str]) -> list[Degradation]:
    detail = f"Some text is in a language that is not covered ({', '.join(codes)})."
    return [Degradation(code="language_not_covered", detail=detail, kind="note")] if codes else []
