"""A moderation policy: what to look for, and what to do about it."""

import difflib
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from shokado.specs.moderation import OPENAI_CATEGORIES, Verdict

BUILT_IN_CATEGORIES = (*OPENAI_CATEGORIES, "spam", "contact-details", "known-content")
# The key of the thresholds that apply to a category with none of its own.
EVERY_CATEGORY = "default"

# Names become file names, so they hold no dot or slash.
NAME_PATTERN = r"^[a-z0-9][a-z0-9_-]{0,63}$"
Name = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]
Category = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_/-]{0,63}$")]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Probability = Annotated[float, Field(gt=0, le=1)]


class _Strict(BaseModel):
    """A misspelt key is an error, not a default. Lists are tuples, so that they can be hashed."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Threshold(_Strict):
    review: Probability | Literal["never"] = 0.5
    block: Probability | Literal["never"] = 0.9

    @model_validator(mode="after")
    def _review_comes_first(self) -> Self:
        if self.review != "never" and self.block != "never" and self.review > self.block:
            raise ValueError("review must not be above block")
        return self


class Tier(_Strict):
    """Other thresholds for some callers. The first tier whose condition holds applies."""

    name: Name
    when: str = Field(description="A CEL condition.")
    thresholds: dict[Category, Threshold]


class Rule(_Strict):
    """The first rule whose condition holds decides, ahead of the thresholds."""

    name: Name
    when: str = Field(description="A CEL condition.")
    verdict: Verdict
    reason: str = Field("", description="A clause for the verdict's sentence.")


class KeywordList(_Strict):
    name: Name
    category: Category
    words: tuple[Phrase, ...] = Field(description="Words or phrases, matched through disguises.")
    score: Probability = 0.95
    homophones: bool = Field(False, description="Also match Chinese that sounds the same.")
    exceptions: tuple[Phrase, ...] = Field((), description="Innocent phrases that contain a word.")


class VisualCategory(_Strict):
    """Something that a picture may show, described in words."""

    category: Category
    descriptions: tuple[Phrase, ...] = Field(min_length=1)
    unlike: tuple[Phrase, ...] = Field((), description="Harmless things that resemble it.")
    question: Phrase | None = Field(None, description="A yes-or-no question for the expert.")


class Logo(_Strict):
    name: Name
    category: Category
    examples: tuple[str, ...] = Field(min_length=1, description="Paths of example pictures.")


class LabelMap(_Strict):
    """Which of a classifier's own labels count towards a category."""

    category: Category
    labels: tuple[Phrase, ...] = Field(min_length=1)


class Policy(_Strict):
    format: Literal[1] = 1
    name: Name = "default"
    version: int = Field(0, ge=0, description="Set on publishing; 0 is the built-in or a draft.")
    categories: tuple[Category, ...] = Field((), description="Its own, such as a hash bank's.")
    thresholds: dict[Category, Threshold] = {}
    tiers: tuple[Tier, ...] = ()
    rules: tuple[Rule, ...] = ()
    uncovered: Verdict = Field(
        "allow", description="The least verdict for text in a language that is not covered."
    )
    meanings: dict[Category, Phrase] = Field(
        {}, max_length=16, description="Categories in words, for the guard model."
    )
    built_in_keywords: bool = Field(True, description="Add the keyword lists that Shokado ships.")
    keywords: tuple[KeywordList, ...] = ()
    visual: tuple[VisualCategory, ...] = ()
    logos: tuple[Logo, ...] = ()
    picture_labels: tuple[LabelMap, ...] = ()
    sound_labels: tuple[LabelMap, ...] = ()

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    def known_categories(self) -> list[str]:
        sources = (self.keywords, self.visual, self.logos, self.picture_labels, self.sound_labels)
        own = [entry.category for entries in sources for entry in entries]
        return list(dict.fromkeys([*BUILT_IN_CATEGORIES, *self.categories, *self.meanings, *own]))

    def threshold(self, category: str, tier: Tier | None = None) -> Threshold:
        """The most specific: `hate/threatening`, then `hate`, then `default`; the tier's first."""
        for key in (category, category.partition("/")[0], EVERY_CATEGORY):
            for table in (tier.thresholds if tier else {}, self.thresholds):
                if key in table:
                    return table[key]
        return Threshold()

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        known = {*self.known_categories(), EVERY_CATEGORY}
        for table in (self.thresholds, *(tier.thresholds for tier in self.tiers)):
            if unknown := sorted(set(table) - known):
                like = difflib.get_close_matches(unknown[0], known, 1, 0.75)
                advice = f". Did you mean {like[0]!r}? If not," if like else ";"
                fault = f"no category is named {unknown[0]!r}"
                raise ValueError(f"{fault}{advice} list it in `categories`")
        for entries in (self.tiers, self.rules, self.keywords, self.logos):
            names = [entry.name for entry in entries]
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name {repeated[0]!r} is used twice")
        return self
