"""Documents with one fact to a page, for the tests of search and of the reading modes."""

import io

import pymupdf
from PIL import Image

FILLER = (
    "The committee met as planned and reviewed routine business.",
    "Minutes of the previous meeting were read and approved without change.",
    "Members agreed to continue the usual schedule of inspections.",
    "No objections were raised, and the chair closed the session on time.",
)
CHINESE_PAGES = (
    ("公司简介", "本公司成立于一九九八年，总部设在杭州。", "主要生产家用电器和照明设备。"),
    ("休假制度", "员工每年可以享受十五天带薪年假。", "病假需要提交医院开具的证明。"),
    ("差旅报销", "出差住宿费每晚不得超过六百元。", "发票应在三十天内交给财务部门。"),
    ("消防安全", "发生火灾时请走楼梯，不要乘坐电梯。", "灭火器放在每层走廊的东侧。"),
)


def report(pages, facts=None, *, lines=4, first_number=None, password=None):
    """A PDF of look-alike pages. `facts` adds text to some; `first_number` prints page numbers."""
    with pymupdf.open() as pdf:
        for number in range(1, pages + 1):
            page = pdf.new_page()
            body = [FILLER[(number + line) % len(FILLER)] for line in range(lines)]
            if fact := (facts or {}).get(number):
                body.insert(2 * lines // 3, fact)
            for row, text in enumerate([f"Record R{number}X begins here.", *body]):
                page.insert_text((72, 140 + row * min(30, 560 // len(body))), text, fontsize=10)
            if first_number is not None and number + first_number > 1:
                page.insert_text((290, 810), str(number + first_number - 1), fontsize=9)
        if password:
            return pdf.tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw=password)
        return pdf.tobytes()


def chinese_pdf(*, scanned):
    with pymupdf.open() as typed, pymupdf.open() as scan:
        for lines in CHINESE_PAGES:
            page = typed.new_page(width=420, height=300)
            for row, line in enumerate(lines):
                page.insert_text((40, 90 + 40 * row), line, fontname="china-s", fontsize=16)
            picture = page.get_pixmap(dpi=150).tobytes("png")
            scan.new_page(width=420, height=300).insert_image(page.rect, stream=picture)
        return (scan if scanned else typed).tobytes()


def shapes_pdf():
    """No text at all: a blue square, a red circle and a green triangle, one to a page."""
    with pymupdf.open() as pdf:
        pages = [pdf.new_page(width=300, height=300).number for _ in range(3)]
        pdf[pages[0]].draw_rect((60, 60, 240, 240), color=None, fill=(0, 0, 1))
        pdf[pages[1]].draw_circle((150, 150), 100, color=None, fill=(1, 0, 0))
        corners = [(150, 40), (40, 250), (260, 250), (150, 40)]
        pdf[pages[2]].draw_polyline(corners, color=None, fill=(0, 0.6, 0))
        return pdf.tobytes()


def long_table_pdf():
    """Two pages of prose around a ruled table that runs from page 2 on to page 3."""
    with pymupdf.open() as pdf:
        pdf.new_page().insert_text((72, 140), "This catalogue lists our stock.")
        for first, count in ((0, 24), (24, 6)):
            page = pdf.new_page()
            rows = [(f"{'zinc' if n == 27 else 'part'}-{n}", f"{n * 7}") for n in range(30)]
            rows = [("Item", "Price")] * (first == 0) + rows[first : first + count]
            for row, cells in enumerate(rows):
                for column, cell in enumerate(cells):
                    x, y = 72 + 200 * column, 110 + 25 * row
                    page.draw_rect((x, y, x + 200, y + 25))
                    page.insert_text((x + 5, y + 17), cell)
        pdf.new_page().insert_text((72, 140), "Orders ship within a week.")
        return pdf.tobytes()


def parts_csv(rows):
    lines = [f"P{row:05},bracket,{row * 7 % 1000}" for row in range(rows)]
    return "\n".join(["part,name,price", *lines]).encode()


def slides(texts, picture_on=()):
    """A PPTX with a title on each slide, and a red picture on some."""
    import pptx

    deck, out = pptx.Presentation(), io.BytesIO()
    for number, text in enumerate(texts, start=1):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = text
        if number in picture_on:
            Image.new("RGB", (600, 400), (200 + number, 0, 0)).save(red := io.BytesIO(), "PNG")
            slide.shapes.add_picture(red, 1_000_000, 2_000_000)
    deck.save(out)
    return out.getvalue()
