"""HDR and wide-gamut pixels to sRGB, after ITU-R BT.2100 and BT.2408."""

import functools

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
# Code points of ITU-T H.273.
PQ, HLG = 16, 18
BT2020, DISPLAY_P3 = 9, 12

REFERENCE_WHITE_NITS = 203
HLG_PEAK_NITS = 1000
HLG_SYSTEM_GAMMA = 1.2
# Light up to this share of reference white is kept as it is; brighter light is compressed.
KNEE = 0.6
_LEVELS = 4096
_BT2020_LUMA = np.array([0.2627, 0.6780, 0.0593], np.float32)
_TO_BT709 = {
    BT2020: [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]],
    DISPLAY_P3: [[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0983]],
}


def needs_mapping(transfer: int, primaries: int) -> bool:
    return transfer in (PQ, HLG) or primaries in _TO_BT709


def to_srgb(rgb: NDArray[np.uint16], transfer: int, primaries: int) -> NDArray[np.uint8]:
    light = _to_linear(transfer)[rgb >> 4]
    if transfer == HLG:
        light *= ((light @ _BT2020_LUMA) ** (HLG_SYSTEM_GAMMA - 1))[..., None]
        light *= HLG_PEAK_NITS / REFERENCE_WHITE_NITS
    if primaries in _TO_BT709:
        light = light @ np.array(_TO_BT709[primaries], np.float32).T
    if transfer in (PQ, HLG):
        light *= _roll_off(light)[..., None]
    levels = (light.clip(0, 1) * (_LEVELS - 1) + 0.5).astype(np.uint16)
    return np.asarray(_to_srgb_codes()[levels], np.uint8)


def _roll_off(light: Floats) -> Floats:
    """One gain for all three channels, so that highlights keep their hue."""
    peak = np.maximum(np.maximum(light[..., 0], light[..., 1]), np.maximum(light[..., 2], KNEE))
    over = (peak - KNEE) / (1 - KNEE)
    return np.asarray((KNEE + (1 - KNEE) * over / (1 + over)) / peak, np.float32)


@functools.cache
def _to_linear(transfer: int) -> Floats:
    signal = np.linspace(0, 1, _LEVELS)
    if transfer == PQ:
        root = signal ** (1 / 78.84375)
        ratio = np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)
        light = 10_000 * ratio ** (1 / 0.1593017578125) / REFERENCE_WHITE_NITS
    elif transfer == HLG:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        light = np.where(signal <= 0.5, signal**2 / 3, bright)
    else:
        light = np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)
    return light.astype(np.float32)


@functools.cache
def _to_srgb_codes() -> NDArray[np.uint8]:
    light = np.linspace(0, 1, _LEVELS)
    signal = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return (255 * signal).round().astype(np.uint8)
