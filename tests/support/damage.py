"""Files as a broken download, a bad disk or a faulty writer leaves them."""

import zipfile

from tests.support.office import parts_of, zipped


def cut(data, dice):
    return data[: int(len(data) * dice.choice([dice.random(), dice.random() ** 4, 0.99]))]


def flipped(data, dice):
    changed = bytearray(data)
    for _ in range(dice.choice([1, 8, 64])):
        changed[dice.randrange(len(data))] ^= 1 << dice.randrange(8)
    return bytes(changed)


def with_wrong_fields(data, dice):
    """Sizes and counts are near the two ends."""
    changed = bytearray(data)
    for _ in range(dice.randint(1, 4)):
        at = dice.randrange(min(len(data), dice.choice([64, 512, 4096])))
        at = dice.choice([at, at, len(data) - 1 - at])
        changed[at : at + 4] = dice.choice([bytes(4), b"\xff" * 4, b"\x7f\xff\xff\xff", b"9999"])
    return bytes(changed)


def with_a_hole(data, dice):
    """A stretch is zeroed, lost, repeated or noise."""
    start = dice.randrange(len(data))
    stretch = data[start : start + 1 + len(data) // dice.choice([4, 40])]
    filling = dice.choice([bytes(len(stretch)), b"", stretch * 2, dice.randbytes(len(stretch))])
    return data[:start] + filling + data[start + len(stretch) :]


def damaged_inside(data, dice):
    """A ZIP's checksums stop plain damage, so here one part is damaged and then zipped."""
    try:
        parts = {name: part for name, part in parts_of(data).items() if part}
    except zipfile.BadZipFile:
        return with_wrong_fields(flipped(data, dice), dice)
    [name] = dice.choices(list(parts), [len(part) ** 0.5 for part in parts.values()])
    return zipped(parts | {name: dice.choice([cut, flipped, with_a_hole])(parts[name], dice)})


WAYS = (cut, flipped, with_wrong_fields, with_a_hole, damaged_inside)


def damaged(data, dice, count):
    for number in range(count):
        yield WAYS[number % len(WAYS)](data, dice)
