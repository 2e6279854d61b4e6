"""Whether a reader can see a run of a DOCX. Where its ground is not known, it counts as seen."""

import functools
import re

from shokado.functions.document.office.colours import WHITE, Colour, are_alike, from_hex
from shokado.functions.document.office.draft import Draft
from shokado.functions.document.office.package import Element, Part, attribute, whole_number
from shokado.functions.document.office.word_styles import Styles, is_on

# In half-points.
_MAX_UNREADABLE_SIZE = 2
# A page colour, or a drawing behind the text. Only markup can match, and no text.
_BACKDROP = re.compile(rb"""<(?:\w+:)?background[\s/>]|<[^<>]*(?:behindDoc=["']1|z-index:-)""")
_BLOCK = 2**20


class Visibility:
    def __init__(self, main: Part, styles: Styles, draft: Draft) -> None:
        self._main, self._styles, self._draft = main, styles, draft

    def is_unseen(self, run: Element, properties: dict[str, Element]) -> bool:
        if is_on(properties.get("vanish")):
            return True
        if 0 < whole_number(attribute(properties.get("sz"), "val")) <= _MAX_UNREADABLE_SIZE:
            return True
        colour = from_hex(attribute(properties.get("color"), "val"))
        if colour is None or properties.keys() & {"outline", "textOutline", "shadow", "textFill"}:
            return False
        if highlight := attribute(properties.get("highlight"), "val"):
            # Black on black is how a text is struck from view.
            known = {"black": (0, 0, 0), "white": WHITE}
            if highlight != "none":
                return are_alike(colour, known.get(highlight))
        return are_alike(colour, self._ground(run, properties.get("shd")))

    def _ground(self, run: Element, own: Element) -> Colour | None:
        for holder in (run, *run.iterancestors("p", "tc", "tbl", "txbxContent")):
            if holder.tag == "txbxContent" or (
                holder.tag == "tbl" and self._styles.may_shade(holder)
            ):
                return None
            shading = self._styles.shading(holder) if holder.tag == "p" else holder.find("tcPr/shd")
            shading = own if holder is run else shading
            if attribute(shading, "val") not in (None, "clear", "nil"):  # A pattern.
                return None
            if fill := from_hex(attribute(shading, "fill")):
                return fill
        return self._page

    @functools.cached_property
    def _page(self) -> Colour | None:
        with self._draft.surviving_damage():
            parts = (self._main, *self._main.linked("header"), *self._main.linked("footer"))
            if not any(map(_has_backdrop, parts)):
                return WHITE
        return None


def _has_backdrop(part: Part) -> bool:
    end = b""
    for block in part.blocks(_BLOCK):
        if _BACKDROP.search(end + block):
            return True
        end = block[-4096:]
    return False
