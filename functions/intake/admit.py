"""The cheap checks that every file passes first."""

from shokado.functions.intake.gate import check_rules
from shokado.functions.intake.sniff import sniff
from shokado.functions.runtime.steps import step
from shokado.functions.runtime.turns import requester
from shokado.functions.stores.media import Media
from shokado.specs.formats import Kind
from shokado.specs.settings import settings


def admit(media: Media) -> Kind:
    with step("sniff"):
        size = media.size()
        settings().check_bytes(size)
        requester().file_bytes += size
        kind = sniff(media)
        check_rules(kind.modality, format=kind.format, bytes=size)
    return kind
