"""A decoded frame as its viewer sees it: upright, with square pixels, in sRGB."""

import struct
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from av import VideoFrame
from av.video.reformatter import Colorspace, Interpolation, VideoReformatter
from PIL import Image

from shokado.functions.image.pixels import box_size
from shokado.functions.video import colour
from shokado.specs.parts import Box
from shokado.specs.payloads import Picture

UNSPECIFIED = 2
# Players read an untagged picture above standard definition as BT.709, and others as BT.601.
SD_WIDTH_PX, SD_HEIGHT_PX = 1279, 576
MAX_PIXEL_ASPECT = 8
MAX_SIDE_PX = 16_384
_SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT
_T = Image.Transpose
# The display matrix sends (x, y) to (a x + c y, b x + d y). Keys are the signs of a, b, c, d.
_TURNS = {
    (-1, 0, 0, 1): _T.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): _T.FLIP_TOP_BOTTOM,
    (-1, 0, 0, -1): _T.ROTATE_180,
    (0, 1, -1, 0): _T.ROTATE_270,
    (0, -1, 1, 0): _T.ROTATE_90,
    (0, 1, 1, 0): _T.TRANSPOSE,
    (0, -1, -1, 0): _T.TRANSVERSE,
}
_SIDEWAYS = (_T.ROTATE_90, _T.ROTATE_270, _T.TRANSPOSE, _T.TRANSVERSE)


@dataclass(frozen=True)
class Display:
    width: int
    height: int
    turn: Image.Transpose | None = None
    # The part of the frame that is shown, and that the width and height are of.
    box: Box | None = None

    def inside(self, box: Box | None) -> "Display":
        return Display(*box_size((self.width, self.height), box), self.turn, box)


def display_of(frame: VideoFrame, pixel_aspect: Fraction | None = None) -> Display:
    aspect = float(pixel_aspect or 1)
    if not 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT:
        aspect = 1.0
    width, height, turn = max(1, round(frame.width * aspect)), frame.height, _turn(frame)
    return Display(height, width, turn) if turn in _SIDEWAYS else Display(width, height, turn)


def _turn(frame: VideoFrame) -> Image.Transpose | None:
    matrix: Any = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
    # Other angles snap to the nearest quarter turn.
    a, b, c, d = (a, 0, 0, d) if abs(a) >= abs(b) else (0, b, c, 0)
    return _TURNS.get((_sign(a), _sign(b), _sign(c), _sign(d)))


def _sign(value: int) -> int:
    return (value > 0) - (value < 0)


class Painter:
    """Turns the frames of one video into pictures of one upright size."""

    def __init__(self, display: Display, width: int, height: int) -> None:
        self._turn, self._crop = display.turn, None
        if display.box:
            left, top, right, bottom = display.box
            # A frame is never enlarged whole, which for a small box would take gigabytes.
            scale = min(1.0, width / display.width)
            whole = scale * display.width / (right - left), scale * display.height / (bottom - top)
            self._crop = display.box, (width, height)
            width, height = (max(1, min(MAX_SIDE_PX, round(side))) for side in whole)
        self._size = (height, width) if display.turn in _SIDEWAYS else (width, height)
        self._scaler = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> Picture:
        transfer, primaries = frame.color_trc, frame.color_primaries
        if colour.needs_mapping(transfer, primaries):
            deep = self._scaled(frame, "gbrp16le")
            image = Image.fromarray(colour.to_srgb(deep, transfer, primaries))
        elif any(component.is_alpha for component in frame.format.components):
            layer = Image.fromarray(self._scaled(frame, "rgba"))
            image = Image.new("RGB", layer.size, "white")
            image.paste(layer, mask=layer)
        else:
            image = Image.fromarray(self._scaled(frame, "rgb24"))
        return Picture(self._shown(image))

    def grey(self, frame: VideoFrame) -> Image.Image:
        return self._shown(Image.fromarray(self._scaled(frame, "gray")))

    def _shown(self, image: Image.Image) -> Image.Image:
        image = image if self._turn is None else image.transpose(self._turn)
        if self._crop is None:
            return image
        (left, top, right, bottom), size = self._crop
        rect = left * image.width, top * image.height, right * image.width, bottom * image.height
        return image.resize(size, Image.Resampling.BICUBIC, rect)

    def _scaled(self, frame: VideoFrame, format: str) -> Any:
        is_hd = frame.width > SD_WIDTH_PX or frame.height > SD_HEIGHT_PX
        guessed = Colorspace.ITU709 if is_hd and frame.colorspace == UNSPECIFIED else None
        scaled = self._scaler.reformat(
            frame, *self._size, format, src_colorspace=guessed, interpolation=_SCALING, threads=1
        )
        return scaled.to_ndarray()
