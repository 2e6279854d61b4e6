"""One page's words, rules and fields to blocks in reading order."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from PIL import Image

from shokado.functions.document.layout.aligned_tables import find_aligned_tables
from shokado.functions.document.layout.furniture import Draft, margin_of
from shokado.functions.document.layout.order import in_reading_order
from shokado.functions.document.layout.paragraphs import find_paragraphs
from shokado.functions.document.layout.phrases import DASHED_LINE, Phrase, find_phrases, phrase_of
from shokado.functions.document.layout.ruled_tables import find_ruled_tables
from shokado.functions.document.layout.rules import find_rules
from shokado.functions.document.layout.sheet import (
    SAME_DIRECTION_DEG,
    Frame,
    Mark,
    Piece,
    Rect,
    Rules,
    Word,
    around,
    body_size,
    edges,
    text_angle,
    turn_between,
)
from shokado.functions.document.layout.writing import (
    as_plain_markdown,
    markdown_table,
    reads_leftwards,
)
from shokado.specs.pages import Block, Page

# Times the body text's size.
WATERMARK_SIZE = 2.0
SIDE_MARGIN = 0.08


@dataclass
class Content:
    """What is on a page, in the coordinates of the page as displayed."""

    number: int
    width: float
    height: float
    marks: list[Mark] = field(default_factory=list)
    fields: list[Piece] = field(default_factory=list)
    # Bounds of curves and slanted lines: a sign of a chart.
    drawings: list[Rect] = field(default_factory=list)
    # The page in grey, to find rules in. None if it has no straight lines or fills.
    grey: Image.Image | None = None
    scanned: bool = False


def lay_out(content: Content) -> Draft:
    frame = Frame(content.width, content.height, text_angle(content.marks))
    words, turned, furniture = _upright_words(content.marks, frame)
    size = body_size(words)
    rules = _rules(content, frame, words, size)
    words = [word for word in words if not DASHED_LINE.fullmatch(word.text)]
    drawings = [frame.upright_rect(drawing) for drawing in content.drawings]

    tables = list(find_ruled_tables([*words, *turned], rules, drawings, size))
    words, turned = (
        [word for word in group if not any(region.holds(word) for region, _ in tables)]
        for group in (words, turned)
    )
    phrases = find_phrases(words, rules)
    for region, texts in find_aligned_tables(phrases, rules, drawings, size):
        tables.append((region, texts))
    phrases = [p for p in phrases if not any(region.holds(p) for region, _ in tables)]

    fixed = [Piece(*edges([region]), "table", markdown_table(texts)) for region, texts in tables]
    fixed += [Piece(*edges([frame.upright_rect(f)]), f.kind, f.text) for f in content.fields]
    pieces = find_paragraphs(_lines([*phrases, *fixed], size), size, content.scanned)
    pieces += [Piece(*edges([w]), "paragraph", as_plain_markdown(w.text), w.size) for w in turned]

    def block(piece: Piece) -> Block:
        return Block(kind=piece.kind, text=piece.text, page=content.number, box=frame.box(piece))

    page = Page(
        number=content.number,
        route="layout" if tables or _has_columns(pieces, size) else "text",
        blocks=[block(piece) for piece in pieces],
        furniture=[block(piece) for piece in furniture],
    )
    return Draft(page, [margin_of(piece, pieces, frame.size()[1], size) for piece in pieces])


def _upright_words(
    marks: Sequence[Mark], frame: Frame
) -> tuple[list[Word], list[Word], list[Piece]]:
    """Level words; lines that run another way, each as one word; and watermarks and side stamps."""
    placed = list(zip(marks, frame.upright((mark.x, mark.y) for mark in marks), strict=True))
    level = [
        (
            mark,
            Word(
                x - mark.length / 2,
                y - mark.size / 2,
                x + mark.length / 2,
                y + mark.size / 2,
                mark.text,
                mark.size,
                mark.bold,
            ),
        )
        for mark, (x, y) in placed
        if abs(turn_between(mark.angle_deg, frame.angle_deg)) < SAME_DIRECTION_DEG
    ]
    size = body_size(word for mark, word in level if not mark.faint)
    has_body = any(not mark.faint for mark, _ in level)
    words, turned, furniture = [], [], []
    for mark, word in level:
        if has_body and mark.faint and mark.size > WATERMARK_SIZE * size:
            furniture.append(Piece(*edges([word]), "watermark", word.text))
        else:
            words.append(word)
    for line in _turned_lines(marks, frame):
        word = _as_word(line, frame)
        is_diagonal = (
            SAME_DIRECTION_DEG
            < (line[0].angle_deg - frame.angle_deg) % 90
            < 90 - SAME_DIRECTION_DEG
        )
        at_side = not SIDE_MARGIN < word.x / frame.size()[0] < 1 - SIDE_MARGIN
        if is_diagonal and (line[0].faint or word.size > WATERMARK_SIZE * size):
            furniture.append(Piece(*edges([word]), "watermark", word.text))
        elif at_side and len(words) > 40 and around(words).x_overlap(word) < 0:
            furniture.append(Piece(*edges([word]), "margin", word.text))
        else:
            turned.append(word)
    return words, turned, furniture


def _turned_lines(marks: Sequence[Mark], frame: Frame) -> list[list[Mark]]:
    lines: list[list[Mark]] = []
    for mark in marks:
        if abs(turn_between(mark.angle_deg, frame.angle_deg)) < SAME_DIRECTION_DEG:
            continue
        last = lines[-1][-1] if lines else None
        if last and abs(turn_between(mark.angle_deg, last.angle_deg)) < 2:
            own = Frame(frame.shown_width, frame.shown_height, mark.angle_deg)
            (x0, y0), (x1, y1) = own.upright([(last.x, last.y), (mark.x, mark.y)])
            gap = x1 - x0 - (last.length + mark.length) / 2
            if abs(y1 - y0) < mark.size / 2 and abs(gap) < 1.5 * mark.size:
                lines[-1].append(mark)
                continue
        lines.append([mark])
    return lines


def _as_word(line: list[Mark], frame: Frame) -> Word:
    rects = []
    for mark, (x, y) in zip(line, frame.upright((m.x, m.y) for m in line), strict=True):
        width, height = Frame(mark.length, mark.size, mark.angle_deg - frame.angle_deg).size()
        rects.append(Rect(x - width / 2, y - height / 2, x + width / 2, y + height / 2))
    return Word(*edges(rects), " ".join(mark.text for mark in line), line[0].size)


def _rules(content: Content, frame: Frame, words: list[Word], size: float) -> Rules:
    rules = Rules()
    if content.grey is not None and len(words) > 3:
        rules = find_rules(content.grey, frame, size, content.scanned)
    if content.scanned:
        # The strokes of large letters are straight edges too.
        rules.down = [
            r for r in rules.down if not any(w.holds(r) and r.height < 1.5 * w.size for w in words)
        ]
        rules.across = [r for r in rules.across if not any(w.holds(r) for w in words)]
    typed = [Rect(w.x0, w.y, w.x1, w.y) for w in words if DASHED_LINE.fullmatch(w.text)]
    rules.across = sorted([*rules.across, *typed], key=lambda rule: rule.y0)
    return rules


def _lines(items: list[Phrase | Piece], size: float) -> list[Phrase | Piece]:
    leftwards = reads_leftwards(" ".join(item.text for item in items))
    lines: list[Phrase | Piece] = []
    for row in in_reading_order(items, size, leftwards):
        for _, run in itertools.groupby(row, key=type):
            group = list(run)
            words = [word for item in group if isinstance(item, Phrase) for word in item.words]
            lines += [phrase_of(words)] if words and len(group) > 1 else group
    return lines


def _has_columns(pieces: list[Piece], size: float) -> bool:
    return any(
        after.y1 < before.y0 - size and after.lines > 1
        for before, after in itertools.pairwise(pieces)
    )
