"""The verb `moderate`: prepare once, run the lanes side by side, decide, and say why."""

import functools
import json
from collections.abc import Callable
from typing import Any

from shokado.functions.intake.admit import admit
from shokado.functions.moderation import coverage, profiles, sources
from shokado.functions.moderation.decide import decide
from shokado.functions.moderation.detectors import Frame, Passage
from shokado.functions.moderation.evidence import scores_of, sentence, worth_showing
from shokado.functions.moderation.lanes import audio_lane, text_lane, visual_lane
from shokado.functions.moderation.learned.serving import serving
from shokado.functions.moderation.learned.trials import answer, content_key
from shokado.functions.moderation.policies import active_policy
from shokado.functions.moderation.report import BAD_FILE, Report
from shokado.functions.moderation.sources import Stretch
from shokado.functions.runtime.audit import Line, audited
from shokado.functions.runtime.runners import Runners, chunks
from shokado.functions.runtime.steps import current_trace, in_parallel, step
from shokado.functions.stores.media import Media
from shokado.functions.verbs.probe import check_header
from shokado.specs.formats import Kind
from shokado.specs.moderation import Moderation
from shokado.specs.payloads import Picture
from shokado.specs.refusals import Refusal
from shokado.specs.results import Degradation
from shokado.specs.settings import settings

Context = dict[str, Any]
LaneJob = Callable[[], None]
MAX_CONTEXT_BYTES = 65_536
PAGES_AT_ONCE = 50


def moderate(
    media: Media | None, text: str | None, context: Context | None, runners: Runners
) -> Moderation:
    with audited("moderate") as line:
        facts, text = checked_context(context), _checked_text(text, media)
        kind = admit(media) if media else None
        if media and kind:
            check_header(media, kind, runners)

        def examine() -> Moderation:
            report = _start(runners)
            lanes = _lanes_of(media, kind, report) if media and kind else []
            if text:
                lanes.append(functools.partial(text_lane, [Passage(text)], report, of_file=False))
            in_parallel(lanes)
            if media and kind and kind.modality == "document":
                _check_members(media, kind, report)
            return _conclude(report, kind, facts)

        return _noted(answer(examine, lambda: content_key(media, text), facts, runners), line)


def moderate_frame(
    picture: Picture, time_s: float, context: Context | None, runners: Runners
) -> Moderation:
    """One frame of a live stream, with the text in it."""
    with audited("moderate") as line:
        facts = checked_context(context)

        def examine() -> Moderation:
            report = _start(runners)
            visual_lane([Stretch([Frame(picture, time_s)])], report)
            return _conclude(report, Kind("", "video"), facts)

        # A stream's frames have one context, so they stay in one arm of a rollout.
        key = content_key(None, f"stream {json.dumps(facts)}")
        return _noted(answer(examine, lambda: key, facts, runners), line)


def _noted(result: Moderation, line: Line) -> Moderation:
    line.update(verdict=result.verdict, rule=result.rule, policy=result.policy)
    line["model_version"] = result.model_version
    line["failed_detectors"] = [run.name for run in result.detectors if run.error]
    line["degradations"] = [one.code for one in result.degradations]
    line["formats"] = [result.format] if result.format else []
    return result


def _start(runners: Runners) -> Report:
    # A misspelt detector is the operator's fault, and must not pass for a failed check.
    profiles.visual_detectors(), profiles.audio_detectors(), profiles.text_detectors()
    return Report(active_policy(), runners)


def _lanes_of(media: Media, kind: Kind, report: Report) -> list[LaneJob]:
    format, runners = kind.format, report.runners
    if kind.modality == "image":
        return [lambda: visual_lane(sources.picture_stretches(media, format, runners), report)]
    if kind.modality == "audio":
        return [lambda: audio_lane(media, format, report, is_whole_file=True)]
    if kind.modality == "video":
        return _video_lanes(media, format, report)
    lanes: list[LaneJob] = [lambda: _check_document(media, format, report)]
    if format == "pdf":
        pages = sources.pdf_stretches(media, runners)
        lanes.append(lambda: visual_lane(pages, report, read_text=False))
    return lanes


def _check_members(media: Media, kind: Kind, report: Report) -> None:
    """A file inside that cannot be read was not checked, and so is not clean."""
    from shokado.functions.document.bundles.members import open_bundle, skipped_note

    members = []
    with report.attempt("reading", may_refuse_file=True):
        members = open_bundle(media, kind, report.runners)
    for member in members:
        refusal, before = member.skipped, (len(report.found), len(report.passages))
        try:
            if member.media and member.kind:
                check_header(member.media, member.kind, report.runners)
                in_parallel(_lanes_of(member.media, member.kind, report))
        except Refusal as error:
            if error.code not in BAD_FILE:
                raise
            refusal = error
        for finding in report.found[before[0] :]:
            finding.member = member.name
        for passage in report.passages[before[1] :]:
            passage.member = member.name
        if refusal:
            report.note([skipped_note(member.name, refusal)])


def _video_lanes(media: Media, format: str, report: Report) -> list[LaneJob]:
    from shokado.functions.video.probe import video_facts

    with step("probe"):
        facts = report.runners.decode("Video", video_facts, media, format)
    frames = sources.video_stretches(media, format, facts.duration_s or 0.0, report.runners)
    lanes: list[LaneJob] = [lambda: visual_lane(frames, report)]
    lanes.append(lambda: _check_subtitles(media, format, report))
    if facts.has_audio:
        lanes.append(lambda: audio_lane(media, format, report, is_whole_file=False))
    return lanes


def _check_subtitles(media: Media, format: str, report: Report) -> None:
    from shokado.functions.video.subtitles import read_subtitles

    with report.attempt("subtitles"):
        cues = report.runners.decode("Video", read_subtitles, media, format)
        text_lane([Passage(cue.text, "text", cue.start_s, cue.end_s) for cue in cues], report)


def _check_document(media: Media, format: str, report: Report) -> None:
    from shokado.functions.document.read import read_document

    with report.attempt("reading", may_refuse_file=True):
        document = read_document(media, format, report.runners, with_pictures=True)
        # Headers and footers are left out of a page's text, but they are checked here.
        report.note([one for one in document.degradations if one.code != "furniture_left_out"])
        passages = [
            Passage(
                text,
                "ocr" if page.route == "ocr" else "text",
                page=page.number if document.page_count else None,
            )
            for page in document.pages
            for text in (page.text, *(block.text for block in page.furniture))
        ]
        for some in chunks(passages, PAGES_AT_ONCE):
            text_lane(some, report)
        frames = [Frame(picture, page=page) for page, picture in document.pictures]
        visual_lane(map(Stretch, chunks(frames, sources.STILLS_AT_ONCE)), report)


def _conclude(report: Report, kind: Kind | None, context: Context) -> Moderation:
    version, policy, modality = serving(), report.policy, kind.modality if kind else None
    with step("decide"):
        fusion, scores = version.fusion, scores_of(report.found)
        scores.sort(key=lambda score: (-score.value, score.detector, score.origin, score.category))
        runs = sorted(report.runs.values(), key=lambda run: run.name)
        decision = decide(scores, runs, modality, context, policy, fusion)
        evidence = worth_showing(report.found, decision, policy)
    uncovered = coverage.uncovered(runs)
    errors = [
        Degradation(code="rule_error", detail=f"Rule {error}.", kind="note")
        for error in decision.rule_errors
    ]
    return Moderation(
        verdict=decision.verdict,
        score=decision.risk,
        categories=decision.categories,
        category_scores=decision.category_scores,
        evidence=evidence,
        reason=sentence(decision, evidence, runs, policy),
        rule=decision.rule,
        policy=policy.label,
        fusion=fusion.label,
        model_version=version.version,
        language=coverage.main_language(runs),
        covered=not uncovered,
        passages=sorted(report.passages, key=lambda p: (p.time_s or 0, p.page or 0, p.origin)),
        detectors=runs,
        scores=scores,
        context=context,
        format=kind.format or None if kind else None,
        modality=modality,
        degradations=report.degradations + errors + coverage.coverage_notes(uncovered),
        timings=dict(current_trace().timings),
    )


def _checked_text(text: object, media: Media | None) -> str:
    if text is None and media is None:
        raise Refusal("bad_request", "There is nothing to moderate.", "Send a file, text or both.")
    if not isinstance(text, str | None):
        raise Refusal("bad_request", "`text` is not a string.", "Pass a file as the source.")
    if len(text := text or "") > (limit := settings().moderation_max_chars):
        raise Refusal(
            "too_large",
            f"The text has {len(text):,} characters; the limit is {limit:,}.",
            "Send it as a file, or raise SHOKADO_MODERATION_MAX_CHARS.",
        )
    # JSON can carry half of a surrogate pair, which no tokenizer or encoder accepts.
    return text.encode("utf-8", "replace").decode()


def checked_context(context: object) -> Context:
    """A JSON object, or its text, with the values that CEL can hold."""
    try:
        source = (
            context if isinstance(context, str) else json.dumps({} if context is None else context)
        )
        facts = json.loads(source, parse_int=_int_or_float)
        encoded = json.dumps(facts, allow_nan=False, ensure_ascii=False).encode()
        if isinstance(facts, dict) and len(encoded) <= MAX_CONTEXT_BYTES and _depth(facts) <= 16:
            return facts
    except (TypeError, ValueError, RecursionError):
        pass
    raise Refusal(
        "bad_request",
        f"`context` is not a JSON object of at most {MAX_CONTEXT_BYTES:,} bytes and 16 levels.",
        'Send one such as {"followers": 1200, "region": "de"}.',
    )


def _int_or_float(digits: str) -> int | float:
    """One integer past 64 bits would make every rule that reads the context fail."""
    return number if abs(number := int(digits)) < 2**63 else float(digits)


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
