"""The `pdq` detector: pictures that are in a hash bank, however they are turned or framed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shokado.functions.intake.admit import admit
from shokado.functions.moderation import banks, sources
from shokado.functions.moderation.detectors import Findings, Frame, Signal
from shokado.functions.runtime.runners import Runners
from shokado.functions.stores.media import Media
from shokado.specs.payloads import Picture
from shokado.specs.policies import Policy
from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings

# PDQ's own limits: below this quality a picture is too plain, and its hash matches by chance.
MIN_QUALITY = 50
HASHED_SIDE_PX = 512
# A row or column whose grey levels span no more than this is part of a border.
BORDER_RANGE = 16


def hashes_of(picture: Picture, every_orientation: bool = False) -> list[str]:
    """Of the picture, and of what is inside its border if it has one. A plain picture has none."""
    import pdqhash

    small = picture.pil().copy()
    small.thumbnail((HASHED_SIDE_PX, HASHED_SIDE_PX), Image.Resampling.BILINEAR)
    hashes = []
    for pixels in _with_and_without_border(small):
        orientations, quality = pdqhash.compute_dihedral(np.ascontiguousarray(pixels))
        if quality >= MIN_QUALITY:
            chosen = orientations if every_orientation else orientations[:1]
            hashes += [np.packbits(bits.astype(np.uint8)).tobytes().hex() for bits in chosen]
    return hashes


def _hashes_of_frames(
    frames: Sequence[Frame], runners: Runners, every_orientation: bool = False
) -> list[list[str]]:
    return runners.decode("Image", hash_each, [one.picture for one in frames], every_orientation)


def hash_each(pictures: list[Picture], every_orientation: bool) -> list[list[str]]:
    return [hashes_of(picture, every_orientation) for picture in pictures]


def hashes_of_file(media: Media, runners: Runners) -> list[str]:
    """What to put in a bank for a picture, or for every examined frame of a video."""
    from shokado.functions.video.probe import video_facts

    format, modality = admit(media)
    if modality == "image":
        stretches = sources.picture_stretches(media, format, runners)
    elif modality == "video":
        duration_s = runners.decode("Video", video_facts, media, format).duration_s
        stretches = sources.video_stretches(media, format, duration_s or 0.0, runners)
    else:
        cause = f"A {format} file has no pictures to hash."
        raise Refusal("unsupported_format", cause, "Give a picture or a video.")
    hashed = (own for one in stretches for own in _hashes_of_frames(one.frames, runners))
    hashes = [pdq for own in hashed for pdq in own]
    if not hashes:
        cause = "The picture is too plain to hash: unrelated ones would match it."
        raise Refusal("bad_request", cause, "Use a picture with more detail.")
    return hashes


def _with_and_without_border(image: Image.Image) -> list[NDArray[np.uint8]]:
    pixels, grey = np.asarray(image), np.asarray(image.convert("L"))
    rows = np.flatnonzero(np.ptp(grey, axis=1) > BORDER_RANGE)
    if not len(rows):
        return []
    columns = np.flatnonzero(np.ptp(grey[rows[0] : rows[-1] + 1], axis=0) > BORDER_RANGE)
    if not len(columns):
        return [pixels]
    inside = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    has_border = 0.1 * pixels.size < inside.size < 0.98 * pixels.size
    return [pixels, inside] if has_border else [pixels]


def match_banks(frames: Sequence[Frame], policy: Policy, runners: Runners) -> Findings:
    index, signals = banks.index(), []
    hashed = _hashes_of_frames(frames, runners, every_orientation=True) if index.entries else []
    for number, hashes in enumerate(hashed):
        matches = [match for pdq in hashes for match in index.near(pdq, settings().pdq_distance)]
        matches.sort(key=lambda match: -match[1])
        nearest = {(entry.bank, entry.category): (entry, bits) for entry, bits in matches}
        for entry, bits in nearest.values():
            detail = f"bank {entry.bank}, entry {entry.id}"
            # Every match is near certain; the distance only orders them.
            signals.append(Signal(number, entry.category, 1 - bits / 1000, detail=detail))
    return Findings(f"pdq, banks@{index.revision}", signals)
