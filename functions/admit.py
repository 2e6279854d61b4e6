"""The cheap checks that every file passes first."""

from shokado.functions.gate import check_rules
from shokado.functions.media import Media
from shokado.functions.sniff import sniff
from shokado.functions.steps import step
from shokado.specs.formats import Kind
from shokado.specs.settings import settings


def admit(media: Media) -> Kind:
    with step("sniff"):
        size = media.size()
        settings().check_bytes(size)
        kind = sniff(media)
        check_rules(kind.modality, format=kind.format, bytes=size)
    return kind
