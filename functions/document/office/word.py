"""DOCX: the text as it reads with every tracked change accepted."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from shokado.functions.document.office import drawings
from shokado.functions.document.office.draft import Draft, Piece, fenced, list_item
from shokado.functions.document.office.equations import equation
from shokado.functions.document.office.inline import (
    SHIFTS,
    Run,
    indented_line,
    is_code,
    join_runs,
    marks_for,
)
from shokado.functions.document.office.package import (
    Element,
    Part,
    attribute,
    children,
    local_name,
    whole_number,
)
from shokado.functions.document.office.word_fields import Fields, form_value, link_of, symbol_of
from shokado.functions.document.office.word_styles import Styles, is_on, value
from shokado.functions.document.office.word_visibility import Visibility
from shokado.functions.document.plain.grids import markdown_table, repeated
from shokado.functions.document.symbol_fonts import symbol_text
from shokado.specs.refusals import corrupt

_REMOVED = ("del", "moveFrom")
_WRAPPERS = ("sdt", "sdtContent", "customXml", "ins", "moveTo")
_CHARACTERS = {"tab": "\t", "ptab": "\t", "cr": "\n", "br": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnoteReference": "", "endnoteReference": "e", "commentReference": None}
_MAX_COLUMNS = 63  # Word's own limit


@dataclass
class _Line:
    style_id: str | None
    runs: list[Run] = field(default_factory=list)
    # Text boxes, charts, notes and comments, which follow the paragraph that anchors them.
    attached: list[Piece] = field(default_factory=list)


def read_document(main: Part, draft: Draft) -> None:
    draft.new_page()
    reader = _Reader(main, draft)
    code: list[str] = []
    for block in reader.body():
        pieces = reader.block(block, main)
        # Neighbouring lines of code share a block, with the empty lines between them.
        is_gap = bool(code) and not pieces and block.tag == "p"
        if is_gap or [kind for kind, _ in pieces] == ["code"]:
            code.append("" if is_gap else pieces[0][1])
        else:
            draft.add([("code", fenced("\n".join(code))), *pieces])
            code.clear()
        reader.turn_pages()
    draft.add([("code", fenced("\n".join(code)))])
    if len(draft.pages) > 1 and not reader.page_has_content():
        draft.pages.pop()
    with draft.surviving_damage():
        draft.add(reader.margins())


def _unwrapped(container: Iterable[Element]) -> Iterator[Element]:
    """Children, looking through content controls and tracked insertions."""
    for child in children(container):
        if child.tag in _WRAPPERS:
            yield from _unwrapped(child)
        else:
            yield child


def _section_of(block: Element) -> Element:
    """The properties of the section that this block ends, or None."""
    return block if block.tag == "sectPr" else block.find("pPr/sectPr")


class _Reader:
    def __init__(self, main: Part, draft: Draft) -> None:
        self._main = main
        self._draft = draft
        self._styles = Styles([], [])
        with draft.surviving_damage():
            self._styles = Styles(main.linked("styles"), main.linked("numbering"))
        self._notes: dict[tuple[str, str | None], tuple[Element, Part]] = {}
        for kind in ("footnote", "endnote", "comment"):
            with draft.surviving_damage():
                for part in main.linked(f"{kind}s"):
                    for note in part.root.iterfind(kind):
                        self._notes[f"{kind}Reference", attribute(note, "id")] = note, part
        self._note_counts = dict.fromkeys(_NOTES, 0)
        # Whether the current block has text since its start or its last page break.
        self._has_text = False
        self._pending_breaks = self._sections = 0
        self._fields = Fields()
        self._visibility = Visibility(main, self._styles, draft)

    def body(self) -> Iterator[Element]:
        """A block at a time, since the whole tree takes twenty times the memory of its text."""
        for block in _unwrapped(self._main.children_of("body")):
            self._sections += _section_of(block) is not None
            yield block

    def page_has_content(self) -> bool:
        embedded = self._draft.embedded
        has_picture = bool(embedded) and embedded[-1].page == len(self._draft.pages)
        return bool(self._draft.page.blocks) or has_picture

    def _page_break(self) -> None:
        """A block stays on the page where it starts. Word marks most breaks twice."""
        if self._has_text:
            self._pending_breaks += 1
            self._has_text = False
        elif not self._pending_breaks and self.page_has_content():
            self._draft.new_page()

    def turn_pages(self) -> None:
        for _ in range(self._pending_breaks):
            self._draft.new_page()
        self._pending_breaks, self._has_text = 0, False

    def block(self, element: Element, part: Part, plain: bool = False) -> list[Piece]:
        if element.tag == "p":
            return self._paragraph(element, part, plain)
        if element.tag == "tbl":
            return self._table(element, part, nested=plain)
        if element.tag == "altChunk":
            with self._draft.surviving_damage():
                return self._chunk(part.follow(attribute(element, "id")))
        return drawings.graphic(element, part, self._draft)

    def _chunk(self, part: Part | None) -> list[Piece]:
        """Web apps export their content as a file of another format, which Word reads in."""
        from shokado.functions.document.office.chunks import chunk_pieces

        if part is None:
            raise corrupt("inserted text", "it is missing from the file")
        if not (data := part.read()).startswith(b"PK"):
            return chunk_pieces(data, self._draft)
        with part.package.opening_inner(data) as package:
            inner = _Reader(main := package.main_part()[1], self._draft)
            pieces = [piece for block in inner.body() for piece in inner.block(block, main)]
        return [(kind, fenced(text) if kind == "code" else text) for kind, text in pieces]

    def _blocks(self, container: Element, part: Part, plain: bool = False) -> list[Piece]:
        pieces = (p for child in _unwrapped(container) for p in self.block(child, part, plain))
        return [piece for piece in pieces if piece[1]]

    def _flat_text(self, container: Element, part: Part) -> str:
        return " ".join(text for _, text in self._blocks(container, part, plain=True))

    def margins(self) -> Iterator[Piece]:
        for kind in ("header", "footer"):
            for part in self._main.linked(kind):
                yield from self._draft.margin(kind.capitalize(), self._flat_text(part.root, part))

    def _paragraph(self, paragraph: Element, part: Part, plain: bool) -> list[Piece]:
        if is_on(paragraph.find("pPr/pageBreakBefore")):
            self._page_break()
        line = _Line(value(paragraph, "pPr/pStyle"))
        self._inline(paragraph, part, line)
        # A field whose end was deleted must not hide the rest of the document.
        self._fields = Fields()
        if paragraph.find("pPr/sectPr") is not None and self._next_section_turns():
            self._page_break()
        level = None if plain else self._styles.heading_level(paragraph)
        text = join_runs(line.runs, plain or level is not None)
        if not text:
            return line.attached
        depth, label = self._styles.next_label(paragraph) or (0, "")
        if level is not None:
            title = " ".join(f"{label.strip('-')} {text}".split())
            return [("heading", f"{'#' * min(6, level)} {title}"), *line.attached]
        if label:
            start = f"{'   ' * depth}{label} " if plain else list_item(depth, label)
            return [("list", start + text), *line.attached]
        if is_code(line.runs) and not line.attached and local_name(paragraph.getparent()) == "body":
            return [("code", indented_line(line.runs).rstrip())]
        return [("paragraph", text), *line.attached]

    def _next_section_turns(self) -> bool:
        return any(self._section_turns[self._sections : self._sections + 1])

    @functools.cached_property
    def _section_turns(self) -> list[bool]:
        """How a section starts is recorded at its end, so this reads ahead."""
        ends = map(_section_of, _unwrapped(self._main.children_of("body")))
        starts = (value(end, "type") for end in ends if end is not None)
        return [start not in ("continuous", "nextColumn") for start in starts]

    def _inline(self, parent: Element, part: Part, line: _Line, address: str | None = None) -> None:
        for child in children(parent):
            if child.tag in (*_REMOVED, "ins", "moveTo"):
                self._draft.note_tracked_changes()
            if child.tag == "r":
                self._run(child, part, line, address)
            elif child.tag == "oMath":
                line.runs.append(Run(equation(child)))
            elif child.tag == "hyperlink":
                target = part.address(attribute(child, "id"), attribute(child, "anchor"))
                self._inline(child, part, line, target)
            elif child.tag == "fldSimple":
                code = attribute(child, "instr") or ""
                if sign := symbol_of(code):
                    line.runs.append(Run(sign))
                else:
                    self._inline(child, part, line, link_of(code) or address)
            elif child.tag not in _REMOVED and not child.tag.endswith("Pr"):
                self._inline(child, part, line, address)

    def _run(self, run: Element, part: Part, line: _Line, address: str | None) -> None:
        style = self._styles.run_properties(run, line.style_id)
        bold, italic, *lines = (is_on(style.get(tag)) for tag in ("b", "i", "strike", "dstrike"))
        marks = marks_for(bold, italic, any(lines))
        shift = SHIFTS.get(attribute(style.get("vertAlign"), "val") or "", 0)
        fonts = style.get("rFonts")
        font = attribute(fonts, "ascii") or attribute(fonts, "hAnsi") or ""
        is_unseen = self._visibility.is_unseen(run, style)
        for child in children(run):
            if child.tag == "fldChar":
                line.runs.append(Run(self._fields.follow(child) + form_value(child), marks))
            elif child.tag == "instrText":
                self._fields.add_code(child.text or "")
            elif is_unseen and child.tag in ("t", "sym"):
                self._draft.hide(_characters(child, font))
            elif child.tag in _NOTES:
                self._note(child, line)
            elif child.tag == "lastRenderedPageBreak":
                self._page_break()
            elif child.tag == "br" and attribute(child, "type") == "page":
                line.runs.append(Run("\n"))
                self._page_break()
            elif child.tag in ("drawing", "pict", "object"):
                line.attached += self._drawing(child, part)
            elif child.tag == "ruby":
                for base in child.iterfind("rubyBase"):
                    self._inline(base, part, line, address)
            elif not self._fields.is_in_code and (text := _characters(child, font)):
                line.runs.append(Run(text, marks, address or self._fields.address, shift, font))
                self._has_text = self._has_text or bool(text.strip())

    def _note(self, reference: Element, line: _Line) -> None:
        # Taking it out ends any loop of notes that refer to each other.
        found = self._notes.pop((reference.tag, attribute(reference, "id")), None)
        if found is None:
            return
        text, prefix = self._flat_text(*found), _NOTES[reference.tag]
        if prefix is None:
            author = attribute(found[0], "author")
            line.attached.append(("note", f"Comment{f' by {author}' if author else ''}: {text}"))
            return
        self._note_counts[reference.tag] += 1
        marker = f"[^{prefix}{self._note_counts[reference.tag]}]"
        line.runs.append(Run(marker))
        line.attached.append(("note", f"{marker}: {text}"))

    def _drawing(self, parent: Element, part: Part) -> list[Piece]:
        pieces: list[Piece] = []
        for child in children(parent):
            if child.tag == "txbxContent":
                pieces += self._blocks(child, part)
            elif child.tag == "textpath":  # WordArt
                pieces.append(("paragraph", child.get("string", "")))
            else:
                found = drawings.graphic(child, part, self._draft) + self._drawing(child, part)
                # A picture's description is stored twice.
                pieces += [p for p in found if p[0] != "caption" or p not in pieces]
        return pieces

    def _table(self, table: Element, part: Part, nested: bool) -> list[Piece]:
        rows: list[list[str]] = []
        notes: list[Piece] = []
        for row in _unwrapped(table):
            if row.tag != "tr" or row.find("trPr/del") is not None:
                continue
            cells = [""] * min(_MAX_COLUMNS, whole_number(value(row, "trPr/gridBefore")))
            breaks = self._pending_breaks
            for cell in (each for each in _unwrapped(row) if each.tag == "tc"):
                pieces = self._blocks(cell, part, plain=True)
                notes += [piece for piece in pieces if piece[0] == "note"]
                text = "\n".join(text for kind, text in pieces if kind != "note")
                merge = cell.find("tcPr/vMerge")
                continues = merge is not None and attribute(merge, "val") != "restart"
                if continues and not text and rows and len(cells) < len(rows[-1]):
                    text = repeated(rows[-1][len(cells)])
                span = min(_MAX_COLUMNS, whole_number(value(cell, "tcPr/gridSpan"), 1))
                cells += [text] + [repeated(text)] * (span - 1)
            # Every cell of a row that crosses a page marks the same break.
            self._pending_breaks = min(self._pending_breaks, breaks + 1)
            rows.append(cells)
        if nested:  # Markdown has no table inside a table.
            return [("paragraph", "\n".join("; ".join(filter(None, r)) for r in rows)), *notes]
        return [("table", markdown_table(rows)), *notes]


def _characters(element: Element, font: str) -> str:
    if element.tag == "t":
        return symbol_text(element.text or "", font)
    if element.tag == "sym":
        code = attribute(element, "char") or ""
        if not re.fullmatch(r"[0-9A-Ca-cE-Fe-f][0-9A-Fa-f]{3}", code):
            return ""
        sign = symbol_text(chr(int(code, 16)), attribute(element, "font") or "")
        return "•" if "\ue000" <= sign <= "\uf8ff" else sign
    return _CHARACTERS.get(element.tag, "")
