"""Whether a document is better shown as a digest than as passages, and as which."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from shokado.functions.budget.job import Job
from shokado.functions.budget.sharing import Offer
from shokado.functions.document.closer_look import wanted_pages
from shokado.functions.document.counting import in_decoder
from shokado.functions.document.excerpts import MAX_CHARACTERS_A_TOKEN
from shokado.functions.document.read_options import ReadOptions
from shokado.functions.document.source import Source
from shokado.specs.formats import TABLE_FORMATS, WORKBOOK_FORMATS
from shokado.specs.refusals import Refusal
from shokado.specs.results import Prepared

D = TypeVar("D")
# A file of this size is read in an instant, so it is simply tried whole.
MAX_TRIED_BYTES = 64 << 10


def digest_offer(source: Source) -> Offer | None:
    """For a table, a log, JSON, XML or a very long text that does not fit its budget."""
    job, format = source.job, source.job.kind.format
    if job.budget is None or format not in (*TABLE_FORMATS, "json", "txt", "md"):
        return None

    if format not in WORKBOOK_FORMATS:
        wanted_pages(job.options.pages, 1)

    def fits() -> bool:
        source.whole()
        return source.fits(job.budget)

    if job.media.size() <= MAX_TRIED_BYTES and fits():
        return None
    reach = MAX_CHARACTERS_A_TOKEN * job.budget
    offer, characters = _tables(source, job.budget) or _lines(source, reach) or (None, 0)
    # Rows and lines cost more than prose, at well over a token for eight characters.
    return None if offer is None or (characters <= reach // 2 and fits()) else offer


def _tables(source: Source, budget: int) -> tuple[Offer, int] | None:
    job, format = source.job, source.job.kind.format
    if format in ("txt", "md"):
        return None
    from shokado.functions.document.tables.digest import offer_tables, read_tables

    options = job.options
    arguments = job.media, format, ReadOptions.of(options), options.pages, options.question, budget
    try:
        digest = source.runners.decode("Document", read_tables, *arguments)
    except Refusal as refusal:
        # Broken JSON and a table of thousands of columns are still text.
        if refusal.code not in ("corrupt", "unsupported_format"):
            raise
        return None
    return _offered(source, offer_tables, digest, digest.characters) if digest else None


def _lines(source: Source, reach: int) -> tuple[Offer, int] | None:
    job, format = source.job, source.job.kind.format
    if format in WORKBOOK_FORMATS:
        return None
    from shokado.functions.document.digests.digest import offer_digest
    from shokado.functions.document.digests.read import read_digest

    arguments = job.media, format, job.options.encoding, job.options.question, reach
    digest = source.runners.decode("Document", read_digest, *arguments)
    return _offered(source, offer_digest, digest, digest.characters) if digest else None


def _offered(
    source: Source, offer_of: Callable[[Job, D], Offer], digest: D, characters: int
) -> tuple[Offer, int]:
    job, runners = source.job, source.runners
    offer = in_decoder(job, runners, characters, offer_of, job, digest)

    def fit(share: Job) -> Prepared:
        return in_decoder(share, runners, characters, offer.fit, share)

    return dataclasses.replace(offer, job=job, fit=fit), characters
