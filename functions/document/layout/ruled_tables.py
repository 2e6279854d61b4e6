"""Tables whose cells are boxed in by rules or fills."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shokado.functions.document.layout.phrases import Phrase, find_phrases
from shokado.functions.document.layout.sheet import Rect, Rules, Word, around, in_rows
from shokado.functions.document.layout.table_cells import cells_by_alignment
from shokado.functions.document.layout.writing import CAPTION, NOTE, is_value, text_of

# In units of the body text's size.
TOUCHING = 0.4
MOST_GRID_PLACES = 20_000
Table = tuple[Rect, list[list[str]]]


@dataclass
class Cell:
    rows: range
    columns: range
    words: list[Word]


def find_ruled_tables(
    words: Sequence[Word], rules: Rules, drawings: Sequence[Rect], size: float
) -> Iterator[Table]:
    """Smallest first, so that a frame around a table does not swallow it."""
    free = list(words)
    for lattice in sorted(_lattices(rules, TOUCHING * size), key=_area):
        bounds = around([*lattice.across, *lattice.down])
        inside = [word for word in free if bounds.holds(word)]
        if (
            len(inside) < 4
            or sum(bounds.holds(d) and d.width < bounds.width for d in drawings) > len(inside) / 4
        ):
            continue
        table = _read_lattice(lattice, bounds, inside, size)
        if table and not _goes_on_unruled(table[0], free, rules, size):
            free = [word for word in free if not table[0].holds(word)]
            yield table


def _area(lattice: Rules) -> float:
    bounds = around([*lattice.across, *lattice.down])
    return bounds.width * bounds.height


def _lattices(rules: Rules, slack: float) -> Iterator[Rules]:
    """Sets of rules that touch one another."""
    levels = [rule.y0 for rule in rules.across]
    groups: list[tuple[set[int], list[Rect]]] = []
    for down in rules.down:
        near = range(bisect.bisect(levels, down.y0 - slack), bisect.bisect(levels, down.y1 + slack))
        met = {i for i in near if rules.across[i].x_overlap(down) >= -slack}
        if met:
            joined = [group for group in groups if group[0] & met]
            groups = [group for group in groups if not group[0] & met]
            downs = [down, *(rule for group in joined for rule in group[1])]
            groups.append((met.union(*(group[0] for group in joined)), downs))
    for indices, downs in groups:
        if len(indices) >= 2:
            yield Rules([rules.across[index] for index in sorted(indices)], downs)


def _stops(positions: list[float], least_apart: float) -> list[float]:
    stops: list[float] = []
    for position in sorted(positions):
        if not stops or position - stops[-1] > least_apart:
            stops.append(position)
    return stops


def _read_lattice(lattice: Rules, bounds: Rect, words: list[Word], size: float) -> Table | None:
    slack = 0.6 * size
    xs = _stops([bounds.x0, bounds.x1, *(rule.x0 for rule in lattice.down)], slack)
    ys = _stops([bounds.y0, bounds.y1, *(rule.y0 for rule in lattice.across)], slack)
    if len(xs) < 3 or len(ys) < 3 or len(xs) * len(ys) > MOST_GRID_PLACES:
        return None
    cells = _without_title_and_notes(_cells(lattice, xs, ys, words, slack))
    filled = [cell for cell in cells if cell.words]
    rows, columns = {cell.rows[0] for cell in filled}, {cell.columns[0] for cell in filled}
    if len(filled) < 3 or len(rows) < 2 or len(columns) < 2:
        return None
    # A chart's grid and bars make many boxes with nothing in them.
    if len(filled) < 0.2 * len(cells) or len(rows) < 0.4 * len({c.rows[0] for c in cells}):
        return None
    top, bottom = ys[min(rows)], ys[max(cell.rows.stop for cell in filled)]
    region = Rect(bounds.x0, top, bounds.x1, bottom)
    inside = [word for cell in filled for word in cell.words]
    if _lacks_column_rules(filled):
        grid = cells_by_alignment(find_phrases(inside, lattice), lattice)
        return (region, grid.texts) if grid.is_regular else None
    return region, _texts(filled, len(xs) - 1)


def _cells(
    lattice: Rules, xs: list[float], ys: list[float], words: list[Word], slack: float
) -> list[Cell]:
    walls = [[r for r in lattice.down if 0 <= r.x0 - x <= slack] for x in xs]
    floors = [[r for r in lattice.across if 0 <= r.y0 - y <= slack] for y in ys]
    placed = defaultdict(list)
    for word in words:
        row = min(max(bisect.bisect(ys, word.y) - 1, 0), len(ys) - 2)
        placed[row, min(max(bisect.bisect(xs, word.x) - 1, 0), len(xs) - 2)].append(word)

    def is_walled(row: int, column: int) -> bool:
        y = (ys[row] + ys[row + 1]) / 2
        if any(rule.y0 <= y <= rule.y1 for rule in walls[column]):
            return True
        # Some tables rule their columns in the header only.
        left, right = placed.get((row, column - 1)), placed.get((row, column))
        return bool(left and right and around(right).x0 - around(left).x1 > 1.4 * slack)

    def has_floor(row: int, columns: range) -> bool:
        middles = [(xs[column] + xs[column + 1]) / 2 for column in columns]
        return any(rule.x0 <= x <= rule.x1 for rule in floors[row] for x in middles)

    cells: list[Cell] = []
    above: dict[range, Cell] = {}
    for row in range(len(ys) - 1):
        starts = [0, *(c for c in range(1, len(xs) - 1) if is_walled(row, c)), len(xs) - 1]
        current = {}
        for columns in itertools.starmap(range, itertools.pairwise(starts)):
            own = [word for column in columns for word in placed.get((row, column), ())]
            cell = above.get(columns)
            if cell and not has_floor(row, columns) and not _starts_anew(cell.words, own):
                cell.rows = range(cell.rows.start, row + 1)
                cell.words += own
            else:
                cell = Cell(range(row, row + 1), columns, own)
                cells.append(cell)
            current[columns] = cell
        above = current
    return cells


def _starts_anew(above: list[Word], words: list[Word]) -> bool:
    """Whether text under other text, with no rule between them, is a cell of its own."""
    if not above or not words:
        return False
    is_apart = around(words).y0 - around(above).y1 > 0.7 * words[0].size
    return is_apart or (is_value(text_of(above)) and is_value(text_of(words)))


def _without_title_and_notes(cells: list[Cell]) -> list[Cell]:
    """A frame often takes in the caption above the table and the notes below it."""
    for end in (0, -1):
        while cells:
            row = cells[end].rows[end]
            filled = [cell for cell in cells if row in cell.rows and cell.words]
            text = text_of(filled[0].words) if len(filled) == 1 else ""
            is_wide = bool(text) and len(filled[0].columns) > 1 and filled[0].columns[0] <= 1
            is_aside = is_wide and (CAPTION.match(text) or NOTE.match(text) or len(text) > 90)
            if filled and not is_aside:
                break
            cells = [cell for cell in cells if row not in cell.rows]
    return cells


def _lacks_column_rules(cells: list[Cell]) -> bool:
    lines = divided = 0
    for cell in cells:
        for row in in_rows(find_phrases(cell.words, Rules())):
            lines += 1
            divided += len(row) > 1 and is_value(row[-1].text)
    return divided >= 3 and divided > 0.12 * lines


def _texts(cells: list[Cell], width: int) -> list[list[str]]:
    """A cell that spans is repeated in each place, unless it is a whole row's title."""
    starts = {cell.columns[0] for cell in cells}
    grid = []
    for row in sorted({cell.rows[0] for cell in cells}):
        present = [cell for cell in cells if row in cell.rows]
        cuts = _unruled_row_starts([cell for cell in present if len(cell.rows) == 1])
        for top, bottom in itertools.pairwise([-float("inf"), *cuts, float("inf")]):
            texts = [""] * width
            for cell in present:
                words = [w for w in cell.words if len(cell.rows) > 1 or top <= w.y < bottom]
                is_title = len(present) == 1 and cell.columns[0] == min(starts)
                for column in cell.columns[:1] if is_title else starts.intersection(cell.columns):
                    texts[column] = text_of(words)
            grid.append(texts)
    return grid


def _unruled_row_starts(cells: list[Cell]) -> list[float]:
    """Where one ruled band holds several rows, as stacked numbers show."""
    stacks = [in_rows(cell.words) for cell in cells]
    numbers = [[line for line in stack if is_value(text_of(line))] for stack in stacks]
    deep = [lines for lines in numbers if len(lines) >= 2]
    if not deep or (len(deep) < len(cells) / 2 and max(map(len, deep)) < 4):
        return []
    if len(stacks[0]) < max(map(len, deep)):
        return []
    cuts = []
    lines = in_rows(word for cell in cells for word in cell.words)
    number_words = {id(line[0]) for stack in deep for line in stack}
    had_numbers = False
    for index, line in enumerate(lines):
        has_numbers = any(id(word) in number_words for word in line)
        if index and ((has_numbers and had_numbers) or not line[0].text[0].islower()):
            cuts.append(min(word.y for word in line))
            had_numbers = False
        had_numbers |= has_numbers
    return cuts


def _goes_on_unruled(region: Rect, words: list[Word], rules: Rules, size: float) -> bool:
    """Only the header is boxed: rows of values follow at once, outside any box."""
    below = Rect(region.x0, region.y1, region.x1, region.y1 + 4 * size)
    if any(below.x_overlap(rule) > -size and rule.y_overlap(below) > size for rule in rules.down):
        return False
    rows: list[list[Phrase]] = in_rows(find_phrases(filter(below.holds, words), rules))
    return sum(len(row) > 1 and is_value(row[-1].text) for row in rows) >= 2
