"""Small PDFs made for tests and benchmarks."""

import io

import pymupdf
from PIL import Image

PROSE = (
    "The harbour office keeps a record of every vessel that enters the bay, and of the goods that "
    "each one carries, so that the dues can be settled before the tide turns and the pilots go "
    "home for the night, which in winter is soon after four in the afternoon."
)
CARGO = [
    ["Vessel", "Port", "Crates", "Dues"],
    ["Marigold", "Bergen", "120", "1,450.00"],
    ["Petrel", "Lisbon", "75", "980.50"],
    ["Northern Star", "Gdansk", "310", "4,020.75"],
    ["Osprey", "Tallinn", "48", "615.25"],
]


def write(page, text, at=(72, 120), size=11, font="helv", **style):
    page.insert_text(at, text, fontsize=size, fontname=font, **style)


def write_box(page, text, rect=(72, 200, 520, 400), size=11):
    assert page.insert_textbox(rect, text, fontsize=size) >= 0, "the text does not fit its box"


def draw_table(page, rows, top=200, style="grid", left=72, width=110, height=22):
    """`style` is grid, booktabs, stripes or bare."""
    right, bottom = left + width * len(rows[0]), top + height * len(rows)
    for index, row in enumerate(rows):
        y = top + height * index
        if style == "stripes" and index % 2 == 0:
            page.draw_rect((left, y, right, y + height), color=None, fill=(0.88, 0.92, 1))
        for column, text in enumerate(row):
            write(page, text, (left + width * column + 5, y + 15), size=10)
    levels = {"grid": range(len(rows) + 1), "booktabs": (0, 1, len(rows))}.get(style, ())
    for index in levels:
        page.draw_line((left, top + height * index), (right, top + height * index))
    for column in range(len(rows[0]) + 1) if style == "grid" else ():
        page.draw_line((left + width * column, top), (left + width * column, bottom))


def make_pdf(*painters, size=(595, 842), **save_options):
    """One page for each painter: a function of the page, or a line of text."""
    with pymupdf.open() as document:
        for paint in painters:
            page = document.new_page(width=size[0], height=size[1])
            write(page, paint) if isinstance(paint, str) else paint(page)
        return document.tobytes(**save_options)


def photograph(pdf, degrees=0, dpi=150):
    """The first page as a picture, turned anticlockwise."""
    with pymupdf.open(stream=pdf) as document:
        pixmap = document[0].get_pixmap(dpi=dpi)
    image = Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples)
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def paste(page, image, rect=None):
    out = io.BytesIO()
    image.save(out, "JPEG", quality=85)
    page.insert_image(rect or page.rect, stream=out.getvalue())


def scan(pdf, degrees=0, dpi=150):
    """The first page as a PDF with no text layer."""
    image = photograph(pdf, degrees, dpi)
    return make_pdf(lambda page: paste(page, image), size=[s * 72 / dpi for s in image.size])


def with_wrong_unicode_map(pdf, shift):
    """It looks the same, but each letter's code maps to another character."""
    cmap = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap "
        "1 begincodespacerange <00> <FF> endcodespacerange "
        f"1 beginbfrange <41> <7A> <{0x41 + shift:04X}> endbfrange endcmap end end"
    )
    with pymupdf.open(stream=pdf) as document:
        xref = document.get_new_xref()
        document.update_object(xref, "<<>>")
        document.update_stream(xref, cmap.encode())
        document.xref_set_key(document[0].get_fonts()[0][0], "ToUnicode", f"{xref} 0 R")
        return document.tobytes()


def with_broken_page(pdf, number):
    with pymupdf.open(stream=pdf) as document:
        for xref in document[number - 1].get_contents():
            document.update_stream(xref, b"\x78\x9c\xff\xfe not deflated", compress=False)
            document.xref_set_key(xref, "Filter", "/FlateDecode")
        return document.tobytes()


def table_rows(markdown):
    lines = [line for line in markdown.splitlines() if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in line[1:-1].split(" | ")] for line in lines]
