"""What one file of a conversation becomes: from its bytes, its cap and its question alone."""

import dataclasses
import functools
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import shokado
from shokado.functions.budget.text import label_tokens, text_tokens
from shokado.functions.intake import gate
from shokado.functions.intake.admit import admit
from shokado.functions.models.engines.chat import as_plain_text, with_plain_text
from shokado.functions.models.engines.picture_settings import held_by_pixels, needing_settings
from shokado.functions.runtime.runners import Runners
from shokado.functions.stores.cache import built_once
from shokado.functions.stores.media import Media
from shokado.functions.verbs.conversation.apis import Api, Attachment
from shokado.functions.verbs.conversation.as_is import base64_bytes, pdf_as_is, picture_as_is
from shokado.functions.verbs.conversation.body import with_base64_as_bytes
from shokado.functions.verbs.conversation.history import Cost, Stage
from shokado.functions.verbs.conversation.sources import FindFile, is_foreign, load
from shokado.functions.verbs.prepare import prepare
from shokado.functions.verbs.probe import header_facts
from shokado.specs.contracts import Target, load_target
from shokado.specs.formats import MEDIA_TYPES, Kind
from shokado.specs.messages import AnyPart, Content
from shokado.specs.options import HUGE, PrepareOptions
from shokado.specs.parts import AudioPart, ImagePart, TextPart
from shokado.specs.payloads import SAMPLE_RATE, Picture
from shokado.specs.refusals import Refusal
from shokado.specs.results import FileFacts, Prepared, SourceFacts
from shokado.specs.settings import settings
from shokado.specs.settings.engines import EngineSettings, ModelEntry
from shokado.specs.settings.server import ServerSettings
from shokado.specs.validation import parse

# With no budget and no cap in the entry. Without it one video could fill the model's context.
DEFAULT_FILE_TOKENS = 25_000
PICTURE_OUTLINE_TOKENS, OUTLINE_TOKENS = 100, 250
MAX_FITTING_PASSES = 4
REDUCED = "(Reduced to save room. Attach it again to see it all.)"
GONE = "(An earlier {} was removed to save room.)"
_OPEN_MODEL_FORMATS = ("jpeg", "png")
_VENDOR_FORMATS = (*_OPEN_MODEL_FORMATS, "webp", "gif")
# These say nothing of the file. A note in their place would be untrue on the next turn.
_PASSING = ("cancelled", "overloaded", "unavailable", "storage_full")


@dataclass(frozen=True)
class Rendition:
    # None where the part goes on as it came.
    content: Content | None
    cost: Cost
    plain_tokens: int = 0
    modality: str = ""
    degradations: tuple[str, ...] = ()
    # Pictures that keep to their price only by a setting of the request, without their pixels.
    held_by_setting: tuple[ImagePart, ...] = ()
    # A screenshot that the vendor takes only in a request with few pictures.
    is_oversized: bool = False


@dataclass(frozen=True)
class Fitting:
    """What the files of one request share."""

    api: Api
    entry: ModelEntry
    target: Target
    # No contract knows the model, so it gets only what every model takes.
    is_guess: bool
    limit: Cost
    find_file: FindFile
    runners: Runners

    @property
    def takes_notes(self) -> bool:
        return (self.entry.bad_files or self.api.bad_files) == "note"

    @property
    def is_vendors_own(self) -> bool:
        """Through another vendor's API, or a compatible one, a model takes only pictures."""
        return not self.is_guess and (self.target.contract or "").startswith(self.api.family)

    @functools.cached_property
    def key(self) -> str:
        unrelated = {*ServerSettings.model_fields, *EngineSettings.model_fields, "home"}
        entry = self.entry.model_dump(exclude={"base_url", "api_key", "api_key_env"})
        facts = (shokado.__version__, type(self.api).__name__, entry, self.target, self.is_guess)
        local = settings().model_dump_json(exclude=unrelated), gate.user_rules()
        return hashlib.sha256(repr((facts, self.limit, local)).encode()).hexdigest()


@dataclass
class File:
    fitting: Fitting
    attachment: Attachment
    # Its share of the request's limit.
    share: float
    _made: dict[Stage, Rendition] = field(default_factory=dict)

    @property
    def turn(self) -> int:
        return self.attachment.turn

    def cost(self, stage: Stage) -> Cost:
        return self.rendition(stage).cost

    def rendition(self, stage: Stage) -> Rendition:
        if stage not in self._made:
            made = {"whole": self._whole, "outline": self._outline, "gone": self._gone}[stage]()
            # A file that is small already gains nothing, and would only lose.
            is_no_less = stage != "whole" and self.cost("whole").within(made.cost)
            self._made[stage] = self._made["whole"] if is_no_less else made
        return self._made[stage]

    def _whole(self) -> Rendition:
        try:
            if self._is_left_to_upstream():
                return Rendition(None, Cost(pictures=self.attachment.source.slot == "image"))
            facts = self.share, self.attachment.question, self.attachment.place.has_screenshots
            return self._cached(("whole", *facts), self._fit_or_note)
        except Refusal as refusal:
            return self._note(refusal)

    def _outline(self) -> Rendition:
        whole = self.rendition("whole")
        # A screenshot is never resized, and one small picture's setting would hold for them all.
        if not whole.modality or self.attachment.place.has_screenshots:
            return self._gone()
        tokens = PICTURE_OUTLINE_TOKENS if whole.modality == "image" else OUTLINE_TOKENS

        def fit() -> Rendition:
            try:
                options = {"policy": "fit", "zoom": "never"}
                outline = self._fitted(Cost(tokens, self.fitting.limit.bytes, 1), options, REDUCED)
            except Refusal as refusal:
                if _is_passing(refusal):
                    raise
                return self._gone()
            return self._gone() if outline.held_by_setting else outline

        return self._cached(("outline",), fit)

    def _gone(self) -> Rendition:
        what = "picture" if self.rendition("whole").modality == "image" else "file"
        return self._said(GONE.format(f"{what}, {self._name}," if self._name else what))

    def _cached(self, key: tuple[object, ...], build: Callable[[], Rendition]) -> Rendition:
        said = dataclasses.replace(self.attachment.source, value=self._digest)
        return built_once(
            ("rendition/1", self.fitting.key, said, self._takes_sound, *key),
            build,
            keep=lambda made: "not_installed" not in made.degradations,
        )

    @functools.cached_property
    def _digest(self) -> str:
        """Of the part's own text, so that a file seen before is not even decoded."""
        source, body = self.attachment.source, self.fitting.api.body
        if source.form == "file_id" or (source.form == "url" and not self._data_url_type):
            return self._media.digest() + self._name
        return hashlib.sha256(body.content(source.value)).hexdigest()

    @functools.cached_property
    def _loaded(self) -> tuple[Media, str]:
        return load(self.attachment.source, self.fitting.api.body, self.fitting.find_file)

    @property
    def _media(self) -> Media:
        return self._loaded[0]

    @property
    def _name(self) -> str:
        is_stored = "_loaded" in vars(self) and self.attachment.source.form == "file_id"
        name = self.attachment.source.name or (self._loaded[1] if is_stored else "")
        return " ".join(name.split())[:200]

    @property
    def _data_url_type(self) -> str | None:
        opening = self.fitting.api.body.opening(self.attachment.source.value)
        found = re.match(r"data:([^;,]*)", opening, re.I)
        return found and (found[1].lower() or "text/plain")

    @functools.cached_property
    def _target(self) -> Target:
        """At the caller's own setting, where the model has it."""
        target, detail = self.fitting.target, self.attachment.source.detail
        rule = target.image
        if rule is None or detail not in [str(choice) for choice in rule.choices()[:20]]:
            return target
        return load_target(f"{target.name.removesuffix(f'@{target.setting}')}@{detail}")

    @property
    def _takes_sound(self) -> bool:
        return self.fitting.api.has_sound and self.attachment.place.takes_sound

    def _is_left_to_upstream(self) -> bool:
        entry, source = self.fitting.entry, self.attachment.source
        home = urlsplit(entry.base_url or "").netloc
        return is_foreign(source, self.fitting.api.body, home, entry.pass_urls)

    def _fit_or_note(self) -> Rendition:
        try:
            return self._fit()
        except Refusal as refusal:
            return self._note(refusal)

    def _note(self, refusal: Refusal) -> Rendition:
        if not self.fitting.takes_notes or _is_passing(refusal):
            raise refusal
        what = f"The file {self._name}" if self._name else "An attached file"
        note = self._said(f"({what} could not be read. {refusal.cause} {refusal.remedy})")
        return dataclasses.replace(note, degradations=("file_unreadable", refusal.code))

    def _said(self, text: str) -> Rendition:
        content = self.fitting.api.spell(with_plain_text([TextPart(text=text)]))
        return Rendition(content, Cost(text_tokens(self.fitting.target, text), len(text.encode())))

    def _fit(self) -> Rendition:
        entry, limit = self.fitting.entry, self.fitting.limit
        cap = limit.times(self.share)
        if entry.max_file_tokens:
            # An entry's own cap may pass half the budget, for a file that is alone in its turn.
            most = limit.tokens if self.share == 1 / 2 else cap.tokens
            cap = cap._replace(tokens=min(entry.max_file_tokens, most))
        if (rendition := self._as_it_came(cap)) is not None:
            return rendition
        if self.attachment.place.has_screenshots and self._kind.modality == "image":
            # Its format or its bytes are at fault, and not its size.
            unbounded = Cost(HUGE, limit.bytes, 1)
            options = {"zoom": "never", "max_side_px": None, "max_picture_tokens": None}
            return self._fitted(unbounded, options)
        if not (entry.max_file_tokens or entry.max_tokens):
            cap = cap._replace(tokens=min(cap.tokens, DEFAULT_FILE_TOKENS))
        try:
            return self._fitted(cap, {"question": self.attachment.question})
        except Refusal as refusal:
            if not refusal.least_tokens or refusal.least_tokens > limit.tokens:
                raise
            least = refusal.least_tokens + label_tokens(self._target, self._heading)
            return self._fitted(cap._replace(tokens=least), {"question": self.attachment.question})

    @functools.cached_property
    def _kind(self) -> Kind:
        return admit(self._media)

    def _as_it_came(self, cap: Cost) -> Rendition | None:
        fitting, source, kind = self.fitting, self.attachment.source, self._kind
        declared = self._data_url_type or source.media_type
        is_inline = source.form in ("base64", "text") or self._data_url_type
        if not is_inline or source.options or source.slot not in (kind.modality, "any"):
            return None
        cost, facts = None, None
        if source.form == "text":
            text = fitting.api.body.text(source.value)
            is_short = fitting.is_vendors_own and len(text) < 20 * cap.tokens
            cost = Cost(text_tokens(self._target, text), len(text.encode())) if is_short else None
        elif kind.modality == "audio":
            cost, facts = self._sound_as_is()
        elif declared != MEDIA_TYPES.get(kind.format) or self._target.image is None:
            return None
        elif kind.format == "pdf" and fitting.is_vendors_own:
            cost, facts = fitting.runners.decode(
                "Document", pdf_as_is, self._media, self._target, cap
            )
        elif kind.format in self._picture_formats():
            cap, side_px = self._picture_limits(cap)
            cost, facts = fitting.runners.decode(
                "Image", picture_as_is, self._media, kind.format, self._target, cap, side_px
            )
        if cost is None or not cost.within(cap):
            return None
        if facts:
            gate.check_file(FileFacts(format=kind.format, modality=kind.modality, source=facts))
        gate.check_rules(kind.modality, tokens=cost.tokens)
        is_oversized = facts is not None and self._is_oversized(facts)
        return Rendition(None, cost, int(cost.tokens), kind.modality, is_oversized=is_oversized)

    def _is_oversized(self, size: SourceFacts | ImagePart) -> bool:
        return max(size.width or 0, size.height or 0) > (self._side_px or HUGE)

    def _sound_as_is(self) -> tuple[Cost | None, SourceFacts | None]:
        """Decoded, a compressed recording would take ten times the bytes."""
        fitting, kind, rule = self.fitting, self._kind, self._target.audio
        if fitting.is_guess:
            # A model that no contract knows may well be one that hears.
            is_plain = kind.format in ("wav", "mp3") and self.attachment.place.takes_sound
            return Cost(0, base64_bytes(self._media)) if is_plain else None, None
        is_heard = self._takes_sound and fitting.is_vendors_own
        if not (rule and is_heard and kind.format in self._target.wire.audio):
            return None, None
        facts = fitting.runners.decode("Audio", header_facts, self._media, kind, None)
        tokens = rule.cost(round(SAMPLE_RATE * (facts.duration_s or 0)))
        return Cost(tokens, base64_bytes(self._media)), facts

    def _picture_formats(self) -> list[str]:
        theirs = () if self.fitting.is_guess else self._target.wire.image
        return [name for name in theirs or _OPEN_MODEL_FORMATS if name in _VENDOR_FORMATS]

    def _picture_limits(self, cap: Cost) -> tuple[Cost, int | None]:
        most_bytes = self._target.limits.max_image_bytes or HUGE
        if self.attachment.place.has_screenshots:
            return Cost(HUGE, most_bytes, 1), None
        tokens = min(cap.tokens, self.fitting.entry.max_picture_tokens or HUGE)
        return Cost(tokens, min(cap.bytes, most_bytes), 1), self._side_px or HUGE

    @property
    def _side_px(self) -> int | None:
        """A later turn may bring the many pictures that lower it, and this one must not change."""
        return self._target.limits.side_px(HUGE)

    @property
    def _heading(self) -> str:
        return f"File: {self._name}" if self._name else ""

    def _fitted(self, cap: Cost, options: Mapping[str, object], last_line: str = "") -> Rendition:
        """`prepare` knows only tokens, so its budget falls until the bytes and pictures fit too."""
        cap = cap._replace(pictures=max(1, cap.pictures))
        lines = [line for line in (self._heading, last_line) if line]
        added = sum(label_tokens(self._target, line) for line in lines)
        budget = max(0, int(cap.tokens) - added)
        for _ in range(MAX_FITTING_PASSES):
            prepared = self._prepared(budget, options)
            parts = self._sendable(prepared)
            tokens, pictures = sum(part.tokens for part in parts), len(prepared.images)
            content = with_base64_as_bytes(self.fitting.api.spell(self._worded(parts, last_line)))
            cost = Cost(tokens + added, _size(content), pictures)
            if cost.within(cap):
                break
            shares = (most / max(1, used) for used, most in zip(cost, cap, strict=True))
            budget = int(prepared.tokens * min(shares))
        unseen = {"picture": Picture(None)}
        return Rendition(
            content,
            cost,
            prepared.plain_tokens or prepared.tokens,
            prepared.modality,
            tuple(degradation.code for degradation in prepared.degradations),
            tuple(p.model_copy(update=unseen) for p in needing_settings(self._target, parts)),
            any(map(self._is_oversized, prepared.images)),
        )

    def _prepared(self, budget: int, options: Mapping[str, object]) -> Prepared:
        modality, fitting = self._kind.modality, self.fitting
        is_heard = self._takes_sound and not fitting.is_guess
        is_text_only = (modality == "document" and fitting.is_guess) or (
            modality == "audio" and self._target.audio is not None and not is_heard
        )
        fields = {
            "target": "text" if is_text_only else self._target.name,
            "max_tokens": min(budget, HUGE),
            "max_picture_tokens": fitting.entry.max_picture_tokens,
            "max_side_px": self._side_px,
        }
        fields |= self.attachment.source.options | dict(options)
        given = {name: value for name, value in fields.items() if value is not None}
        return prepare([self._media], parse(PrepareOptions, given), fitting.runners)

    def _sendable(self, prepared: Prepared) -> list[AnyPart]:
        """As this API can spell them, at what they then cost."""
        fitting, target, parts = self.fitting, self._target, prepared.parts()
        if not (fitting.api.has_clips and fitting.entry.video_clips):
            parts = [_as_still(target, part) for part in parts]
        if prepared.audio and not self._takes_sound:
            parts = [part for part in parts if not isinstance(part, AudioPart)]
            parts.append(TextPart(text="(Its sound is left out: this API takes no sound here.)"))
        return held_by_pixels(target, parts, fitting.runners)

    def _worded(self, parts: list[AnyPart], last_line: str) -> list[AnyPart]:
        # A silent recording has no parts, and a message must not be left empty.
        parts = parts or [TextPart(text="(This file has no content.)")]
        if heading := self._heading:
            label = as_plain_text(f"{heading}\n{parts[0].label}".strip())
            parts = [parts[0].model_copy(update={"label": label}), *parts[1:]]
        return with_plain_text([*parts, *([TextPart(text=last_line)] if last_line else [])])


def _as_still(target: Target, part: AnyPart) -> AnyPart:
    if not (isinstance(part, ImagePart) and part.in_clip and target.image):
        return part
    tokens = target.image.charge(part.width, part.height, part.settings)
    tokens += label_tokens(target, part.label)
    return part.model_copy(update={"in_clip": False, "tokens": tokens})


def _size(value: object) -> int:
    if isinstance(value, dict | list):
        return sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, bytes) else len(str(value).encode())


def _is_passing(refusal: Refusal) -> bool:
    """A model that does not load may never do so, and must not hold up the conversation."""
    return refusal.code in _PASSING and "did not load" not in refusal.cause
