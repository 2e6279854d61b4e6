"""How each family of models resizes, tiles and prices a picture.

The arithmetic keeps the order of operations of the models' own code, so that a size on a
boundary falls on the same side.
"""

import math
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

Size = tuple[int, int]
Colour = tuple[int, int, int]
Triple = tuple[float, float, float]
Knobs = dict[str, Any]


class Normalisation(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    mean: Triple = (0.0, 0.0, 0.0)
    std: Triple = (1.0, 1.0, 1.0)
    resample: Literal["bicubic", "lanczos"] = "bicubic"


class Layout(BaseModel):
    """The canvas that a model puts one picture on."""

    tokens: int
    width: int
    height: int
    columns: int = 1
    rows: int = 1
    padding: Colour | None = Field(None, description="None: the picture is stretched to fit.")
    overview: Literal["first", "last"] | None = Field(None, description="A whole-picture tile.")
    overview_padded: bool = False
    normalisation: Normalisation = Normalisation()


class Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    normalisation: Normalisation = Normalisation()
    least_side_px: PositiveInt = Field(28, description="No budget shrinks the long side past it.")

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        raise NotImplementedError

    def levels(self) -> list[Knobs]:
        """Settings that make a picture cheaper, from the default down."""
        return [{}]

    def useful_size(self, width: int, height: int, knobs: Knobs) -> Size:
        """The size to send: pixels beyond it would be thrown away by the model."""
        canvas = self.layout(width, height, knobs)
        pick = min if canvas.padding else max
        return scaled(width, height, min(1, pick(canvas.width / width, canvas.height / height)))

    def charge(self, width: int, height: int, knobs: Knobs) -> int:
        """What to budget for. Above the published count where that is known to run low."""
        return self.layout(width, height, knobs).tokens

    def _layout(self, tokens: int, width: int, height: int, **rest: Any) -> Layout:
        return Layout(
            tokens=tokens, width=width, height=height, normalisation=self.normalisation, **rest
        )


def scaled(width: int, height: int, scale: float) -> Size:
    return max(1, round(width * scale)), max(1, round(height * scale))


def within(width: int, height: int, side_px: int) -> Size:
    """Shrink so that the long side is at most `side_px`. Never enlarges."""
    return scaled(width, height, min(1, side_px / max(width, height)))


class CappedTiles(Rule):
    """GPT-4o: cap both sides, then pay per tile. `detail: low` is a flat price."""

    rule: Literal["capped_tiles"]
    long_side_px: PositiveInt
    short_side_px: PositiveInt
    tile_px: PositiveInt
    base_tokens: int
    tile_tokens: PositiveInt

    def levels(self) -> list[Knobs]:
        return [{"detail": "high"}, {"detail": "low"}]

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        if knobs.get("detail") == "low":
            return self._layout(self.base_tokens, *within(width, height, self.tile_px))
        for measure, cap in ((max, self.long_side_px), (min, self.short_side_px)):
            if (side := measure(width, height)) > cap:
                width, height = max(1, width * cap // side), max(1, height * cap // side)
        columns, rows = math.ceil(width / self.tile_px), math.ceil(height / self.tile_px)
        tokens = self.base_tokens + self.tile_tokens * columns * rows
        return self._layout(tokens, width, height, columns=columns, rows=rows)


class CropUnits(Rule):
    """Gemini: a flat price when small, else tiles whose size follows the short side."""

    rule: Literal["crop_units"]
    small_side_px: PositiveInt
    short_side_px: PositiveInt
    long_side_px: PositiveInt
    unit_range_px: Size
    tile_tokens: PositiveInt
    spare_tiles: int

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        if max(width, height) <= self.small_side_px:
            return self._layout(self.tile_tokens, width, height)
        unit = max(1, math.floor(min(width, height) / 1.5))
        columns, rows = math.ceil(width / unit), math.ceil(height / unit)
        tokens = self.tile_tokens * columns * rows
        return self._layout(tokens, width, height, columns=columns, rows=rows)

    def useful_size(self, width: int, height: int, knobs: Knobs) -> Size:
        limits = self.short_side_px / min(width, height), self.long_side_px / max(width, height)
        return scaled(width, height, min(1, *limits))

    def charge(self, width: int, height: int, knobs: Knobs) -> int:
        published = self.layout(width, height, knobs).tokens
        if max(width, height) <= self.small_side_px:
            return published
        low, high = self.unit_range_px
        unit = min(high, max(low, math.floor(min(width, height) / 1.5)))
        clamped = self.tile_tokens * math.ceil(width / unit) * math.ceil(height / unit)
        return max(published, clamped) + self.spare_tiles * self.tile_tokens


class CappedPatches(Rule):
    """Claude: one token a patch, shrunk to a cap on the side and on the tokens."""

    rule: Literal["capped_patches"]
    patch_px: PositiveInt
    long_side_px: PositiveInt
    max_tokens: PositiveInt

    def _patches(self, width: int, height: int) -> int:
        return math.ceil(width / self.patch_px) * math.ceil(height / self.patch_px)

    def useful_size(self, width: int, height: int, knobs: Knobs) -> Size:
        long, short = max(width, height), min(width, height)
        if long <= self.long_side_px and self._patches(width, height) <= self.max_tokens:
            return width, height
        for side in range(min(long, self.long_side_px), 0, -1):
            other = max(1, round(side / (long / short)))
            if self._patches(side, other) <= self.max_tokens:
                break
        return (side, other) if width >= height else (other, side)

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        size = self.useful_size(width, height, knobs)
        return self._layout(self._patches(*size), *size)


class SnappedPatches(Rule):
    """Qwen2-VL: sides snap to whole patches, within a range of areas."""

    rule: Literal["snapped_patches"]
    patch_px: PositiveInt
    min_pixels: PositiveInt
    max_pixels: PositiveInt
    max_aspect: PositiveInt

    def _snap(self, width: int, height: int) -> Size:
        patch = self.patch_px
        w, h = patch * round(width / patch), patch * round(height / patch)
        if w * h > self.max_pixels:
            beta = math.sqrt(width * height / self.max_pixels)
            w, h = (max(patch, patch * math.floor(s / beta / patch)) for s in (width, height))
        elif w * h < self.min_pixels:
            beta = math.sqrt(self.min_pixels / (width * height))
            w, h = (patch * math.ceil(s * beta / patch) for s in (width, height))
        return w, h

    def useful_size(self, width: int, height: int, knobs: Knobs) -> Size:
        # The model rejects a sliver, so its short side is widened.
        least = max(self.patch_px, self.patch_px + max(width, height) // self.max_aspect)
        if max(width, height) < self.patch_px:
            return self._snap(width, height)
        return self._snap(max(width, least), max(height, least))

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        w, h = self._snap(width, height)
        return self._layout(w * h // self.patch_px**2, w, h)


def _grids(most_tiles: int) -> list[Size]:
    """Columns x rows, fewest tiles first, then fewest columns."""
    span = range(1, most_tiles + 1)
    grids = [(c, r) for c in span for r in span if c * r <= most_tiles]
    return sorted(grids, key=lambda grid: grid[0] * grid[1])


class NearestGrid(Rule):
    """InternVL: stretch to the grid of the nearest shape. Shape sets the cost, not size."""

    rule: Literal["nearest_grid"]
    tile_px: PositiveInt
    tile_tokens: PositiveInt
    max_dynamic_patch: PositiveInt

    def levels(self) -> list[Knobs]:
        return [{"max_dynamic_patch": n} for n in range(self.max_dynamic_patch, 0, -1)]

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        best, (columns, rows) = math.inf, (1, 1)
        for c, r in _grids(knobs.get("max_dynamic_patch", self.max_dynamic_patch)):
            gap = abs(width / height - c / r)
            fills = width * height > 0.5 * self.tile_px**2 * c * r
            if gap < best or (gap == best and fills):
                best, columns, rows = gap, c, r
        has_thumbnail = columns * rows > 1
        return self._layout(
            self.tile_tokens * (columns * rows + has_thumbnail),
            self.tile_px * columns,
            self.tile_px * rows,
            columns=columns,
            rows=rows,
            overview="last" if has_thumbnail else None,
        )


class BestCanvas(Rule):
    """DeepSeek-VL2 and LLaVA-NeXT: pad into the canvas that keeps the most pixels."""

    rule: Literal["best_canvas"]
    tile_px: PositiveInt
    tile_patches: PositiveInt = Field(description="Patches along one side of a tile.")
    overview_tokens: int
    overview_padded: bool
    padding: Colour
    unpad: bool = Field(description="Rows and columns of padding cost nothing.")
    max_tiles: PositiveInt = 9
    grids: list[Size] | None = None

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        def merit(grid: Size) -> tuple[int, int]:
            scale = min(self.tile_px * grid[0] / width, self.tile_px * grid[1] / height)
            kept = min(int(width * scale) * int(height * scale), width * height)
            return kept, -grid[0] * grid[1]

        columns, rows = max(self.grids or _grids(self.max_tiles), key=merit)
        across, down = self.tile_patches * columns, self.tile_patches * rows
        if self.unpad and width / height > across / down:
            down -= 2 * ((down - height * across // width) // 2)
        elif self.unpad:
            across -= 2 * ((across - width * down // height) // 2)
        return self._layout(
            self.overview_tokens + down * (across + 1),
            self.tile_px * columns,
            self.tile_px * rows,
            columns=columns,
            rows=rows,
            padding=self.padding,
            overview="first",
            overview_padded=self.overview_padded,
        )


class OneSquare(Rule):
    """LLaVA 1.5: one padded square at a flat price."""

    rule: Literal["one_square"]
    side_px: PositiveInt
    tokens: PositiveInt
    padding: Colour

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        return self._layout(self.tokens, self.side_px, self.side_px, padding=self.padding)


class LongEdgeTiles(Rule):
    """SmolVLM: scale the long side to a setting, up or down, and cut tiles."""

    rule: Literal["long_edge_tiles"]
    longest_edge: PositiveInt
    tile_px: PositiveInt
    tile_tokens: PositiveInt

    def levels(self) -> list[Knobs]:
        return [{"longest_edge": edge} for edge in range(self.longest_edge, 0, -self.tile_px)]

    def useful_size(self, width: int, height: int, knobs: Knobs) -> Size:
        return within(width, height, knobs.get("longest_edge", self.longest_edge))

    def layout(self, width: int, height: int, knobs: Knobs) -> Layout:
        edge, ratio = knobs.get("longest_edge", self.longest_edge), width / height
        short = int(edge / ratio) if width >= height else int(edge * ratio)
        counts = [math.ceil(side / self.tile_px) for side in (edge, max(1, short + short % 2))]
        columns, rows = counts if width >= height else counts[::-1]
        is_split = columns * rows > 1
        return self._layout(
            self.tile_tokens * (columns * rows + is_split),
            self.tile_px * columns,
            self.tile_px * rows,
            columns=columns,
            rows=rows,
            overview="last" if is_split else None,
        )


SizingRule = Annotated[
    CappedTiles
    | CropUnits
    | CappedPatches
    | SnappedPatches
    | NearestGrid
    | BestCanvas
    | OneSquare
    | LongEdgeTiles,
    Field(discriminator="rule"),
]
