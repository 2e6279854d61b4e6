"""The views of a document's text: its headings, the openings of its parts, and its passages."""

import dataclasses
import functools
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from shokado.functions.budget.text import cut_text, label_tokens, page_label, text_tokens
from shokado.functions.budget.views import Tier, View, spread
from shokado.functions.retrieval.passages import split_pages, table_header
from shokado.specs.contracts import Target
from shokado.specs.pages import Page

# Page number -> Markdown.
Texts = dict[int, str]

# A page's label and about a line of its text.
MIN_TOKENS = 24
# An opening shorter than this says nothing, so fewer pages get longer ones.
OPENING_TOKENS = 60
MIN_CUT_TOKENS = 8
MAX_HEADING_CHARACTERS = 120
# No tokenizer does better on text, and none of them much worse on prose.
MAX_CHARACTERS_A_TOKEN, CHARACTERS_A_TOKEN = 16, 3
MAX_COMPARED_PASSAGES, MAX_ODD_PASSAGES = 5000, 3
GAP = "\n\n…\n\n"
_WORD = re.compile(r"[^\W\d_]{3,}")


class Pricing:
    """What a page's text costs with its label. A format with no pages has no labels."""

    def __init__(self, target: Target, is_paged: bool) -> None:
        self.target, self.is_paged = target, is_paged

    def label(self, page: int) -> str:
        return page_label(page) if self.is_paged else ""

    def cost(self, page: int, text: str) -> int:
        return text_tokens(self.target, text) + label_tokens(self.target, self.label(page))

    def total(self, texts: Texts) -> int:
        return sum(self.cost(page, text) for page, text in texts.items())


class Excerpt(NamedTuple):
    passage: int
    extent: Literal["headings", "opening", "whole"]


class Excerpts:
    """Views come with a guessed cost, which is enough to order them. `priced` counts it."""

    def __init__(self, pages: Sequence[Page], pricing: Pricing, question: str | None) -> None:
        self.pages, self.pricing, self.question = pages, pricing, question
        self.passages = split_pages(pages)
        self._tokens = functools.cache(functools.partial(text_tokens, pricing.target))
        self._opening = functools.cache(self._cut)

    def view(self, at: int, tier: Tier, is_whole: bool = True) -> View[Excerpt]:
        guess = len(self.passages[at].text) // CHARACTERS_A_TOKEN
        if is_whole:
            return View(Excerpt(at, "whole"), guess, tier)
        return View(Excerpt(at, "opening"), min(guess, OPENING_TOKENS), tier)

    def outline(self, tier: Tier) -> list[View[Excerpt]]:
        """The main headings first, and those of a level evenly from the whole length."""
        levels: dict[int, list[int]] = {}
        for at, lines in self._headings.items():
            level = min(len(line) - len(line.lstrip("#")) for line in lines)
            levels.setdefault(level, []).append(at)
        return [
            View(Excerpt(at, "headings"), len("".join(self._headings[at])) // 3 + 4, tier)
            for _, places in sorted(levels.items())
            for at in (places[n] for n in spread(len(places)))
        ]

    def without_question(self, numbers: Sequence[int]) -> Iterator[View[Excerpt]]:
        """Every page or section opens before any goes on. `numbers` are the pages, read or not."""
        parts = self._parts(numbers)
        for n, part in enumerate(parts):
            yield self.view(part[0], Tier.RARE if n else Tier.OUTLINE, is_whole=False)
            if n == 0:
                yield from (self.view(at, Tier.RARE) for at in self._odd_passages())
        if len(parts) == 1 and len(parts[0]) > 2:
            yield from (self.view(at, Tier.RARE) for at in (parts[0][0], parts[0][-1]))
        for round_ in itertools.zip_longest(*parts):
            yield from (self.view(at, Tier.REST) for at in round_ if at is not None)

    def _parts(self, numbers: Sequence[int]) -> list[list[int]]:
        parts: dict[int, list[int]] = {}
        section = 0
        for at, passage in enumerate(self.passages):
            section = at if at in self._headings else section
            parts.setdefault(passage.page if len(numbers) > 1 else section, []).append(at)
        keys = numbers if len(numbers) > 1 else list(parts)
        return [parts[keys[n]] for n in spread(len(keys)) if keys[n] in parts]

    def _odd_passages(self) -> list[int]:
        """Those with far more words of their own than is usual in this document."""
        if not 10 <= len(self.passages) <= MAX_COMPARED_PASSAGES:
            return []
        words = [set(_WORD.findall(passage.text.lower())) for passage in self.passages]
        holders = Counter(itertools.chain.from_iterable(words))
        own = [sum(holders[word] == 1 for word in each) for each in words]
        least = 5 * statistics.median(own) + 2
        odd = [at for at, count in enumerate(own) if count >= least]
        return sorted(odd, key=lambda at: -own[at])[:MAX_ODD_PASSAGES]

    @functools.cached_property
    def _headings(self) -> dict[int, list[str]]:
        """By passage. A line of code may start with # too, so the page's blocks decide."""
        blocks = (block for page in self.pages for block in page.blocks)
        known = {(b.page, b.text.partition("\n")[0]) for b in blocks if b.kind == "heading"}
        found = {}
        for at, passage in enumerate(self.passages if known else ()):
            if lines := [s for s in passage.text.split("\n") if (passage.page, s) in known]:
                found[at] = [line[:MAX_HEADING_CHARACTERS] for line in lines]
        return found

    def priced(self, views: Iterable[View[Any]], budget: int | None) -> Iterator[View[Any]]:
        """Each at what it adds to those before, as far as `budget` goes. Pictures pass through."""
        spent = 0
        paid: Counter[int] = Counter()
        whole: set[int] = set()
        labelled: set[int] = set()
        for view in views:
            if not isinstance(view.place, Excerpt):
                yield view
                continue
            at, extent = view.place
            if at in whole or (budget is not None and spent > budget):
                continue
            passage = self.passages[at]
            joint = passage.joint if at - 1 in whole else GAP + self._heading(at) + passage.header
            if extent == "headings":
                tokens = self._tokens("\n".join(self._headings[at])) + self._tokens(" …\n")
            elif extent == "opening" and self._tokens(passage.text) > OPENING_TOKENS:
                tokens = self._tokens(self._opening(at, OPENING_TOKENS)) + self._tokens(GAP)
            else:
                tokens = max(0, self._tokens(passage.text) + self._tokens(joint) - paid[at])
                view = dataclasses.replace(view, place=Excerpt(at, "whole"))
                whole.add(at)
            paid[at] += tokens
            if passage.page not in labelled:
                labelled.add(passage.page)
                tokens += self.pricing.cost(passage.page, "")
            spent += tokens
            yield dataclasses.replace(view, tokens=tokens)

    def texts(self, chosen: list[Excerpt], next_best: Excerpt | None, room: int) -> Texts:
        """The chosen excerpts, and as much of the next best as there is room for."""
        while (spent := self.pricing.total(texts := self._written(chosen, {}))) > room:
            # Text may cost more joined than it did in pieces.
            kept = len(chosen) * room // spent
            chosen, next_best = chosen[:kept], chosen[kept]
        if next_best is None or next_best.extent == "headings":
            return texts
        at = next_best.passage
        had = OPENING_TOKENS if Excerpt(at, "opening") in chosen else 0
        tokens = room - spent + had
        while tokens >= had + MIN_CUT_TOKENS:
            longer = self._written(chosen, {at: tokens})
            if (over := self.pricing.total(longer) - room) <= 0:
                return longer
            tokens -= over
        return texts

    def _written(self, chosen: Sequence[Excerpt], cuts: dict[int, int]) -> Texts:
        extents: dict[int, set[str]] = {at: {"opening"} for at in cuts}
        for at, extent in chosen:
            extents.setdefault(at, set()).add(extent)
        texts: Texts = {}
        for at in sorted(extents):
            passage, text = self.passages[at], texts.get(self.passages[at].page, "")
            follows = bool(text) and "whole" in extents.get(at - 1, ())
            gap = "" if not text else "\n" if text.endswith(" …") else GAP
            if "whole" in extents[at] and follows:
                text += passage.joint + passage.text
            elif "whole" in extents[at]:
                heading = "" if _is_under(text, passage.heading) else self._heading(at)
                text = text.rstrip() + gap + heading + passage.header + passage.text
            else:
                tokens = cuts.get(at, OPENING_TOKENS) if "opening" in extents[at] else 0
                piece = self._shortened(at, tokens, "headings" in extents[at])
                gap = "\n\n" if follows and passage.text.startswith(piece[:16]) else gap
                text = text.rstrip() + gap + piece if piece else text
            if text:
                texts[passage.page] = text
        full = {page.number: page.text for page in self.pages if page.number in texts}
        return {page: text if text == full[page] else text.rstrip() for page, text in texts.items()}

    def _heading(self, at: int, start: int = 0) -> str:
        """What a passage stands under from `start`. After a gap it would seem another's."""
        passage = self.passages[at]
        own = [line for line in self._headings.get(at, ()) if passage.text.find(line) <= start]
        heading = own[-1] if own else passage.heading
        return f"{heading} …\n" if heading and not passage.text.startswith(heading, start) else ""

    def _shortened(self, at: int, tokens: int, with_headings: bool) -> str:
        opening = self._opening(at, tokens) if tokens else ""
        lines = (
            [line for line in self._headings[at] if line not in opening] if with_headings else []
        )
        if not lines:
            return opening
        headings = "\n".join(lines) + " …"
        is_start = self.passages[at].text.startswith(opening)
        return "\n".join(filter(None, [opening, headings] if is_start else [headings, opening]))

    def _cut(self, at: int, tokens: int) -> str:
        """From the line that a question wants most. A table's row keeps its header if it can."""
        passage = self.passages[at]
        start, header = 0, passage.header
        if self.question:
            from shokado.functions.retrieval.search_text import best_quote

            quote = best_quote(self.question, passage.text)
            start = max(0, passage.text.find(quote))
            header = (header or table_header(passage.text[:start])) if quote[:1] == "|" else ""
            headers = (self._heading(at, start) + header, header, "")
            header = next((one for one in headers if self._tokens(one + quote) <= tokens), "")
        elif 2 * self._tokens(header) > tokens:
            header = ""
        return cut_text(self.pricing.target, header + passage.text[start:], tokens).rstrip()


def _is_under(text: str, heading: str) -> bool:
    """Whether the last heading that has been written is this one."""
    return text[text.rfind("\n#") + 1 :].startswith(heading) and bool(text)
