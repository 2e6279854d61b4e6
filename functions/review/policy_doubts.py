"""What is valid in a draft policy, and yet unlikely to be meant."""

import difflib
import functools
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from shokado.functions.models.languages import language_code
from shokado.functions.moderation.policies import DEFAULT_FILE
from shokado.functions.review.toml_lines import Place
from shokado.specs.policies import Policy

# Two swapped letters in a name of four.
MIN_SIMILARITY = 0.75
_NAMING_TABLES = ("keywords", "visual", "logos", "picture_labels", "sound_labels")
_LANGUAGES = re.compile(r"""(?<![.\w])language\s*(?:[=!]=|in)\s*(\[[^]]*]|"[^"]*"|'[^']*')""")
_QUOTED = re.compile(r"""["']([\w-]+)["']""")
_EMPTY = (
    "The policy is empty: it has no rule, describes no picture, and gives every category the same"
    " thresholds"
)


def doubts(policy: Policy, tables: dict[str, Any]) -> Iterator[tuple[str, Place]]:
    """Each message, with the key that it is about."""
    if all(tables[key] in ({}, []) for key in tables.keys() - {"format", "name", "version"}):
        yield _EMPTY, ()
    yield from _misspelt_categories(policy)
    yield from _unknown_languages(policy)


def _unknown_languages(policy: Policy) -> Iterator[tuple[str, Place]]:
    """A condition that names a language in another way than results do can never hold."""
    for table in ("tiers", "rules"):
        for at, entry in enumerate(getattr(policy, table)):
            for name in _QUOTED.findall(" ".join(_LANGUAGES.findall(entry.when))):
                if (code := language_code(name)) != name:
                    example = f"Write {code!r}" if code else "Write a code such as 'de'"
                    yield f"No text has the language {name!r}. {example}", (table, at, "when")


@functools.cache
def _default_categories() -> frozenset[str]:
    default = Policy.model_validate(tomllib.loads(DEFAULT_FILE.read_text("utf-8")))
    return frozenset(default.known_categories())


def _misspelt_categories(policy: Policy) -> Iterator[tuple[str, Place]]:
    """A slip in a table's `category` makes a new one, which misses the thresholds of the old."""
    meant = {*_default_categories(), *policy.categories}
    for table in _NAMING_TABLES:
        for at, entry in enumerate(getattr(policy, table)):
            if (name := entry.category) in meant:
                continue
            others = {*meant, *policy.thresholds} - {name, name.partition("/")[0]}
            for like in difflib.get_close_matches(name, others, 1, MIN_SIMILARITY):
                advice = "If it is meant, list it in `categories`"
                message = f"{name!r} is a new category. Did you mean {like!r}? {advice}"
                yield message, (table, at, "category")
