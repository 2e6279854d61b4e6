"""PPTX: one page for each slide."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from shokado.functions.document.office import drawings
from shokado.functions.document.office.draft import Draft, Piece
from shokado.functions.document.office.package import (
    Element,
    Part,
    attribute,
    children,
    whole_number,
)
from shokado.specs.refusals import corrupt
from shokado.specs.settings import settings

_SHAPES = ("sp", "pic", "graphicFrame", "grpSp", "cxnSp")
_TITLES = ("title", "ctrTitle")
_RUNNING = ("sldNum", "dt", "ftr", "hdr", "sldImg")
# Shapes whose tops are this close, in EMU (a fifth of an inch), are on one line.
_SAME_LINE = 182_880


class Area(NamedTuple):
    x: int
    y: int
    width: int
    height: int


def read_slides(presentation: Part, draft: Draft) -> None:
    listed = presentation.root.findall("sldIdLst/sldId")
    settings().check_pages(len(listed))
    size = presentation.root.find("sldSz")
    width, height = (0 if size is None else whole_number(size.get(a)) for a in ("cx", "cy"))
    layouts: dict[str, Part] = {}
    for entry in listed:
        draft.new_page()
        with draft.surviving_damage(whole_page=True):
            slide = presentation.follow(attribute(entry, "id"))
            if slide is None:
                raise corrupt("slide", "it is missing from the file")
            inherited = _inherited_areas(slide, layouts, draft)
            _read_slide(slide, draft, inherited, width, height)


def _read_slide(
    slide: Part, draft: Draft, inherited: dict[str, Area], width: int, height: int
) -> None:
    if slide.root.get("show") in ("0", "false"):
        draft.add([("note", "(Hidden slide)")])
    for fill in slide.root.iterfind("cSld/bg//blip"):
        drawings.graphic(fill, slide, draft)
    for tree in slide.root.iterfind("cSld/spTree"):
        for shape, area in _in_reading_order(tree, inherited):
            box = None
            if area and width > 0 and height > 0:
                edges = area.x, area.y, area.x + area.width, area.y + area.height
                left, top, right, bottom = (
                    min(1.0, max(0.0, edge / side))
                    for edge, side in zip(edges, (width, height) * 2, strict=True)
                )
                box = left, top, right, bottom
            draft.add(_shape(shape, slide, draft), box)
    with draft.surviving_damage():
        draft.add(_notes(slide))


def _inherited_areas(slide: Part, known: dict[str, Part], draft: Draft) -> dict[str, Area]:
    """Where the slide's layout and master put each placeholder, by index and by type."""
    areas: dict[str, Area] = {}
    part = slide
    with draft.surviving_damage():
        for kind in ("slideLayout", "slideMaster"):
            for linked in part.linked(kind)[:1]:
                part = known.setdefault(linked.name, linked)
                for shape in part.root.iter("sp"):
                    holder, area = _placeholder(shape), _own_area(shape)
                    if holder is not None and area:
                        areas.setdefault(holder.get("type", "body"), area)
                        if kind == "slideLayout":
                            areas.setdefault(holder.get("idx", "0"), area)
    return areas


def _placeholder(shape: Element) -> Element:
    return shape.find("*/nvPr/ph")


def _role(shape: Element) -> str | None:
    holder = _placeholder(shape)
    return None if holder is None else str(holder.get("type", "body"))


def _own_area(shape: Element) -> Area | None:
    for frame in (shape.find("xfrm"), shape.find("*/xfrm")):
        if frame is not None and len(frame) >= 2:
            corner, size = frame[0], frame[1]
            numbers = corner.get("x"), corner.get("y"), size.get("cx"), size.get("cy")
            return Area(*map(whole_number, numbers))
    return None


def _in_reading_order(
    group: Element, inherited: dict[str, Area]
) -> list[tuple[Element, Area | None]]:
    """The title, then by lines from the top. The file's own order is only the stacking."""
    placed = []
    for shape in children(group):
        if shape.tag in _SHAPES:
            area, holder = _own_area(shape), _placeholder(shape)
            if area is None and holder is not None:
                area = inherited.get(holder.get("idx", "0")) or inherited.get(_role(shape) or "")
            placed.append((shape, area))
    line_of, line_top = {}, None
    for top in sorted(area.y for _, area in placed if area):
        line_top = top if line_top is None or top - line_top > _SAME_LINE else line_top
        line_of[top] = line_top

    def place(entry: tuple[Element, Area | None]) -> tuple[bool, int, int]:
        shape, area = entry
        return _role(shape) not in _TITLES, *((line_of[area.y], area.x) if area else (0, 0))

    return sorted(placed, key=place)


def _shape(shape: Element, slide: Part, draft: Draft) -> Iterator[Piece]:
    if shape.tag == "grpSp":
        for member, _ in _in_reading_order(shape, {}):
            yield from _shape(member, slide, draft)
        return
    role = _role(shape)
    if role in _TITLES:
        if title := drawings.body_text(shape, slide, " "):
            yield "heading", "# " + title.replace("\n", " ")
    elif role not in _RUNNING:
        yield from _paragraphs(shape, slide, bulleted=role in ("body", "obj"))
    for element in shape.iter():
        if element.tag == "tbl":
            yield "table", drawings.table(element, slide)
        else:
            yield from drawings.graphic(element, slide, draft)


def _paragraphs(shape: Element, slide: Part, bulleted: bool) -> Iterator[Piece]:
    numbered: Counter[int] = Counter()
    for paragraph in shape.iterfind("txBody/p"):
        if not (text := drawings.paragraph_text(paragraph, slide)):
            continue
        style = paragraph.find("pPr")
        level = 0 if style is None else min(8, whole_number(style.get("lvl")))
        bullets = {} if style is None else {child.tag: child for child in style}
        for deeper in range(level + ("buAutoNum" in bullets), 9):
            numbered[deeper] = 0
        if "buAutoNum" in bullets:
            number = whole_number(bullets["buAutoNum"].get("startAt"), 1) + numbered[level]
            numbered[level] += 1
            yield "list", f"{'   ' * level}{number}. {text}"
        elif "buChar" in bullets or (bulleted and "buNone" not in bullets):
            yield "list", f"{'   ' * level}- {text}"
        else:
            yield "paragraph", text


def _notes(slide: Part) -> Iterator[Piece]:
    for notes in slide.linked("notesSlide"):
        shapes = (shape for shape in notes.root.iter("sp") if _role(shape) not in _RUNNING)
        if text := "\n".join(filter(None, (drawings.body_text(s, notes) for s in shapes))):
            yield "note", f"Notes: {text}"
    for comments in slide.linked("comments"):
        for comment in comments.root.iter("cm"):
            if text := comment.findtext("text") or drawings.body_text(comment, comments, " "):
                yield "note", f"Comment: {text}"
