"""Large tables and decks under a budget, beside the bare cost of reading them."""

import csv
import io
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pptx
import python_calamine
import xlsxwriter
from PIL import Image

import shokado
from loadtest.bench_limits import in_a_fresh_process
from loadtest.harness import Row, measure

BUDGET = 2000
CSV_BYTES, SHEET_ROWS, SLIDES = 50_000_000, 20_000, 200
HEADER = ["order", "date", "customer", "country", "status", "items", "amount"]


def orders() -> Iterator[list[object]]:
    rng = random.Random(0)
    for number in range(10**9):
        day = f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        kinds = rng.choice(["France", "Japan", "Peru", "Kenya"]), rng.choice(["paid", "failed"])
        figures = rng.randint(1, 9), rng.randint(100, 99_999) / 100
        yield [f"A{number:07}", day, f"Customer {rng.randrange(50_000)}", *kinds, *figures]


def large_csv(path: Path) -> Row:
    with path.open("w", newline="") as file:
        (writer := csv.writer(file)).writerow(HEADER)
        rows = orders()
        while file.tell() < CSV_BYTES:
            writer.writerows(next(rows) for _ in range(1000))

    def bare_pass() -> None:
        with path.open(newline="") as file:
            sum(1 for _ in csv.reader(file))

    bare, ours = measure(bare_pass, 3), measure(lambda: shokado.prepare(path, "text", BUDGET), 2)
    times, (_, peak_mb) = ours.cpu_s / bare.cpu_s, in_a_fresh_process(path, {"target": "text"})
    result = f"{times:.1f} times a bare csv.reader pass ({ours}), in {peak_mb:.0f} MB"
    name = f"A 50 MB CSV into {BUDGET:,} tokens"
    return Row(name, result, "4 times, in 400 MB", times <= 4 and peak_mb <= 400)


def write_sheet(path: Path, count: int) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        for number, row in zip(range(1, count + 1), orders(), strict=False):
            sheet.write_row(number, 0, row)


def large_sheet(path: Path) -> Row:
    write_sheet(path, SHEET_ROWS)
    bare = measure(lambda: python_calamine.load_workbook(path).get_sheet_by_index(0).to_python())
    ours = measure(lambda: shokado.prepare(path, "text", BUDGET), 3)
    times = ours.cpu_s / bare.cpu_s
    result = f"{times:.1f} times python-calamine's read ({ours})"
    return Row(f"A {SHEET_ROWS:,}-row XLSX into {BUDGET:,} tokens", result, "2 times", times <= 2)


def large_deck(path: Path) -> Row:
    deck, pictures = pptx.Presentation(), []
    for number in range(SLIDES):
        noise = Image.frombytes("RGB", (40, 30), random.Random(number).randbytes(3600))
        noise.resize((1600, 1200), Image.Resampling.BICUBIC).save(file := io.BytesIO(), "JPEG")
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = f"Site {number}"
        slide.shapes.add_picture(file, 0, 0)
        pictures.append(file.getvalue())
    deck.save(path)
    bare = measure(lambda: [Image.open(io.BytesIO(one)).load() for one in pictures], 1)
    ours = measure(lambda: shokado.prepare(path, "claude-sonnet-5", BUDGET), 2)
    result = f"{ours.cpu_s / bare.cpu_s:.2f} times Pillow's decoding of them all ({ours})"
    return Row(f"A PPTX with {SLIDES} pictures into {BUDGET:,} tokens", result)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield large_csv(Path(folder, "orders.csv"))
        yield large_sheet(Path(folder, "orders.xlsx"))
        yield large_deck(Path(folder, "sites.pptx"))
