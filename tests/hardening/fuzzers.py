"""Shokado's own parsers under atheris: `python -m tests.hardening.fuzzers NAME FOLDER [-flags]`.

Each takes any bytes, and may raise nothing but a `Refusal`.
"""

import asyncio
import contextlib
import io
import json
import math
import re
import sys
import types
import zipfile
from pathlib import Path

from shokado.specs.refusals import Refusal

NAMES = (
    "sniff", "plain", "docx", "xlsx", "pptx", "number_format", "form", "policy", "disguises",
    "hls", "rtsp", "vendor_body", "mail", "outlook", "rtf", "html", "svg", "odt", "epub", "digest",
)  # fmt: skip


def sniff():
    from shokado.functions.intake.sniff import sniff
    from shokado.functions.stores.media import Media
    from tests.functions.intake.test_sniff import BINARY, sample

    return lambda data: sniff(Media(data=data)), [sample(name)[:3000] for name in BINARY]


def plain():
    from shokado.functions.document.plain.read import read_plain

    def read(data):
        for format in ("csv", "json", "md"):
            read_plain(data, format)[0].model_dump_json()

    table = 'sep=;\r\nPrices\r\n\r\nitem;price\r\n"Caf\u00e9 ""A""";2,25\r\n'
    seeds = [table.encode(encoding) for encoding in ("utf-8-sig", "utf-16-le", "cp1252")]
    return read, [*seeds, rb'{"a": ["\ud83d\ude00", "\u00e9", 1.10]}', b"# Title\n\nText"]


def _office(format, whole, names):
    """The first byte picks the part that the rest replaces. It is zipped with a true checksum."""
    from shokado.functions.document.office.read import read_office
    from shokado.functions.stores.media import Media
    from tests.support.office import parts_of

    unread = ("theme", "slideLayout", "slideMaster", "stylesWithEffects", "word/styles", "docProps")
    parts = {n: part for n, part in parts_of(whole).items() if not any(u in n for u in unread)}

    def read(data):
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w") as archive:
            for name, part in (parts | {names[sum(data[:1]) % len(names)]: data[1:]}).items():
                archive.writestr(name, part)
        for page in read_office(Media(data=out.getvalue()), format).pages:
            page.model_dump_json()

    return read, [bytes([at]) + parts[name] for at, name in enumerate(names)]


def docx():
    from tests.support.office import run, word_file

    listed = '<w:pPr><w:numPr><w:ilvl w:val="0"/><w:numId w:val="1"/></w:numPr></w:pPr>'
    merged = '<w:tcPr><w:gridSpan w:val="2"/><w:vMerge w:val="restart"/></w:tcPr>'
    paragraph = f'<w:p>{listed}{run("Tea", "<w:b/>")}<w:r><w:br w:type="page"/></w:r></w:p>'
    whole = word_file(f"{paragraph}<w:tbl><w:tr><w:tc>{merged}{paragraph}</w:tc></w:tr></w:tbl>")
    return _office("docx", whole, ["word/document.xml", "word/numbering.xml"])


def xlsx():
    from tests.support.office import workbook

    def fill(book, sheet):
        sheet.merge_range("A1:B1", "Prices", book.add_format())
        sheet.write_row("A2", ["Tea", True, "=1+2"])
        sheet.write("A3", 45000.5, book.add_format({"num_format": "yyyy-mm-dd h:mm"}))

    names = ["xl/worksheets/sheet1.xml", "xl/styles.xml", "xl/workbook.xml", "xl/sharedStrings.xml"]
    return _office("xlsx", workbook(fill), names)


def pptx():
    from pptx import Presentation

    from tests.support.office import written

    deck = Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text = "Prices"
    slide.shapes.add_table(2, 2, 0, 0, 9000, 9000).table.cell(0, 0).text = "Tea"
    slide.shapes.add_group_shape().shapes.add_textbox(5, 5, 90, 90).text = "Bun"
    return _office("pptx", written(deck), ["ppt/slides/slide1.xml", "ppt/presentation.xml"])


def number_format():
    from shokado.functions.document.office.number_formats import display, display_text

    def show(data):
        raw, _, code = data.decode("utf-8", "replace").partition(" ")
        display(raw, code, len(data) % 2 == 0)
        display_text(raw, code)

    codes = ['#,##0.00;[Red](0.0%);"-";@', "[h]:mm:ss.00", "d mmm yy AM/PM", "# ??/16", "##0.0E+0"]
    codes += ["[>=1000]0,,;[<0]-0;General", "[$\u20ac-407] * 0_)", "# ?/???"]
    numbers = ("45000.75", "-1e300", "1e-9", "0")
    return show, [f"{number} {code}".encode() for number in numbers for code in codes]


def form():
    from starlette.requests import Request

    from shokado.bentos.api.access import LOCAL
    from shokado.bentos.api.uploads import read_form

    loop = asyncio.new_event_loop()

    def read(data):
        kind, _, body = data.partition(b"\n")

        async def receive():
            return {"type": "http.request", "body": body}

        request = Request({"type": "http", "headers": [(b"content-type", kind)]}, receive)
        loop.run_until_complete(read_form(request, LOCAL))

    part = b'--b\r\nContent-Disposition: form-data; name="%s"; filename="a"\r\n\r\nHi\r\n'
    return read, [
        b"multipart/form-data; boundary=b\n" + part % b"file" + part % b"text" + b"--b--\r\n",
        b"multipart/form-data; boundary*=utf-8''b\n" + part % b"file_id" + b"--b--\r\n",
        b'application/json\n{"text": "\\ud83d", "context": {"a": [1e3]}, "file_id": ["x"]}',
        b"application/x-www-form-urlencoded\ntext=a%20b&kind=ask",
    ]


def policy():
    from shokado.functions.moderation.policies import read_policy

    rule = b'[[rules]]\nname = "a"\nverdict = "block"\nwhen = "origins.asr.hate > scores[\'spam\']"'
    seeds = [rule, b'[thresholds.hate]\nreview = 0.4\nblock = "never"']
    return lambda data: read_policy(data.decode("utf-8", "replace")), seeds


def disguises():
    from shokado.functions.moderation.text.contacts import contact_details
    from shokado.functions.moderation.text.undisguise import undisguise

    def read(data):
        text = data.decode("utf-8", "replace")
        plain = undisguise(text)
        spans = [span for _, _, span in contact_details(text)]
        spans += [plain.original(0, len(plain.text))] if plain.text else []
        assert all(0 <= start <= end <= len(text) for start, end in spans)

    return read, [
        s.encode()
        for s in ("t.e.a t1m3 \uff54\u200b\u0435a", "call five 5 5 0100", "\ufb01 \u8b70")
    ]


def hls():
    """The bytes are the playlists that a source gives, one after the other. Nothing is fetched."""
    import httpx

    from shokado.functions.streams import hls

    hls.time = types.SimpleNamespace(sleep=lambda seconds: None if 0 < seconds <= 1 else 1 / 0)
    source = hls.Playlist("http://camera.test/a.m3u8", ["camera.test"], 640, 1)

    def read(data):
        playlists = iter(data.split(b"\0")[:5])

        def answer(request):
            assert request.url.host == "camera.test"
            body = next(playlists, b"") if request.url.path.endswith("m3u8") else b"\x47" * 188
            return httpx.Response(200, content=body)

        source._http, source.missed_s = httpx.Client(transport=httpx.MockTransport(answer)), 0.0
        with contextlib.suppress(Refusal):
            for run in source.runs():
                while run.read(4096):
                    pass
        assert 0 <= source.missed_s < math.inf

    head = b"#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MEDIA-SEQUENCE:%d\n"
    segments = b"#EXTINF:2.0,\na.ts\n#EXT-X-DISCONTINUITY\n#EXTINF:2,\n#EXT-X-GAP\nb.ts\n"
    parts = b'#EXT-X-MAP:URI="i.mp4",BYTERANGE="9@0"\n#EXTINF:1,\n#EXT-X-BYTERANGE:20@9\na.mp4\n'
    parts += b'#EXT-X-PART:DURATION=0.2,URI="p.mp4"\n#EXT-X-KEY:METHOD=NONE\n'
    parts += b"#EXT-X-PROGRAM-DATE-TIME:2026-01-01T00:00:00Z\n#EXTINF:1,\nb.mp4\n"
    variants = b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=9,RESOLUTION=640x360\nb.m3u8\n\0"
    return read, [
        head % 0 + segments + b"#EXT-X-ENDLIST\n",
        head % 1 + segments + b"\0" + head % 7 + segments + b"\0" + head % 0 + parts,
        *(head % 0 + b"#EXTINF:%s,\n#EXT-X-GAP\na.ts\n" % s for s in (b"inf", b"nan", b"-1")),
        head % 0 + segments + b"\0" + head % 10**400 + segments,
        b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=inf\nb.m3u8\n",
        head % 0 + b"#EXT-X-SKIP:SKIPPED-SEGMENTS=1\n#EXT-X-CUE-OUT:DURATION=1\n" + segments,
        variants + head % 0 + parts + b"#EXT-X-ENDLIST\n",
    ]


def rtsp():
    """Whatever a server says, FFmpeg must be told of no redirect."""
    from shokado.functions.streams.rtsp import Relay

    def read(data):
        relay, replies = object.__new__(Relay), io.BytesIO(data)
        while message := relay._next_message(replies):
            if message[:1] == b"$":
                assert len(message) <= 4 + int.from_bytes(message[2:4], "big")
                continue
            head, _, body = message.partition(b"\r\n\r\n")
            assert not re.search(rb"(?i)^RTSP/\S+ +3|[\r\n]location:", head)
            assert head.endswith(b"\r\nContent-Length: %d" % len(body))

    return read, [
        b"RTSP/1.0 200 OK\r\nCSeq: 2\r\nContent-Length: 5\r\n\r\nv=0\r\n$\0\0\2ab",
        b"RTSP/1.0 302 Moved\r\nLocation: rtsp://camera.test/b\r\n\r\n",
        b"SET_PARAMETER rtsp://camera.test RTSP/1.0\r\nSession: 1\r\n\r\n",
    ]


def vendor_body():
    """Each API finds its media, and a body that is written again says what it said."""
    from shokado.bentos.api.json_body import json_object
    from shokado.functions.verbs.conversation import body
    from shokado.functions.verbs.conversation.apis import (
        anthropic,
        chat_completions,
        gemini,
        responses,
    )

    body.MIN_HELD_BYTES = 8
    apis = (anthropic.Messages, chat_completions.ChatCompletions)
    apis += (gemini.GenerateContent, responses.Responses)

    def read(data):
        for api in apis:
            parsed = body.Body(data, json_object)
            for found in api(parsed).attachments(may_name_urls=False):
                parsed.opening(found.source.value)
            parsed.is_changed = True
            # Base64 goes on unread, and so with whatever stray bytes the caller put in it.
            json.loads(b"".join(parsed.chunks()).decode("utf-8", "replace"), strict=False)

    digits = "QUJD" * 70
    url, source = f"data:image/png;base64,{digits}", {"type": "base64", "data": digits}
    result = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "image"}]}
    result["content"][0]["source"] = source
    chat = [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "Why?"}]
    chat += [result, {"type": "document", "source": source}]
    output = {"type": "function_call_output", "output": [{"type": "input_image", "image_url": url}]}
    inline = {"inlineData": {"mimeType": "video/mp4", "data": digits}, "videoMetadata": {"fps": 1}}
    bodies = [{"messages": [{"role": "user", "content": chat}]}, {"input": [output]}]
    bodies.append({"contents": [{"role": "user", "parts": [inline]}]})
    return read, [json.dumps(one).encode() for one in bodies]


def _prepared(wrap=bytes, **options):
    """The whole of `prepare`, for a target that sees, so that no model runs."""
    import shokado

    return lambda data: shokado.prepare(wrap(data), "gpt-4o", **options).model_dump_json()


def mail():
    from email.message import EmailMessage

    inner, outer = EmailMessage(), EmailMessage()
    for one in (inner, outer):
        one["From"], one["To"], one["Subject"] = "a@example.org", "b@example.org", "Caf\u00e9"
        one["Date"] = "Mon, 5 Jan 2026 09:00:00 +0100"
        one.set_content("At the desk.")
    outer.add_alternative("<p>At the <b>desk</b>.</p>", subtype="html")
    outer.add_attachment("a,b\n1,2\n", subtype="csv", filename="\u00e9.csv")
    outer.add_attachment(inner)
    return _prepared(), [outer.as_bytes()]


def outlook():
    from tests.support.formats import outlook_message

    return _prepared(), [outlook_message("Keys", "They are with the porter.")]


def rtf():
    fonts = rb"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset2 Symbol;}}{\colortbl;\red255;}"
    text = rb"{\header Top\par}Dear {\strike old}{\v hid}{\super 2}{\f1 m}\u233?\'e9\par"
    table = rb"\trowd\cellx900\intbl A\cell\row"
    return _prepared(), [rb"{\rtf1\ansi\ansicpg1252" + fonts + text + table + b"}"]


def html():
    style = b"<style>.a,p>b{display:none}@media print{i{color:#fff;font-size:0}}</style>"
    body = b"<nav><a href='/x'>Home</a></nav><main><h1>Fees</h1><p class=a style='opacity:0'>No</p>"
    body += b"<table><tr><td colspan=2>1<sup>2</sup><s>3</s></table><input type=checkbox checked>"
    return _prepared(), [b"<!doctype html><html><meta charset=utf-8>" + style + b"<body>" + body]


def svg():
    root = b'<svg xmlns="http://www.w3.org/2000/svg" width="40" height="3cm" viewBox="0 0 40 30">'
    marks = b'<g id="a" opacity="1"><text y="20">Valve<tspan>7</tspan></text></g><use href="#a"/>'
    return _prepared(max_side_px=64), [root + marks + b"</svg>"]


def _with_part(parts, name):
    from tests.support.office import zipped

    return _prepared(lambda data: zipped(parts | {name: data})), [parts[name].encode()]


def odt():
    kinds = ("office", "text", "style", "table")
    spaces = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{k}:1.0"' for k in kinds)
    kind = "application/vnd.oasis.opendocument.text"
    style = '<style:style style:name="a" style:family="text" style:parent-style-name="b">'
    style += '<style:text-properties style:text-position="super 58%"/></style:style>'
    text = '<text:h text:outline-level="1">Fees</text:h><text:p><text:s text:c="2"/>'
    text += '<text:span text:style-name="a">2</text:span></text:p><table:table><table:table-row>'
    text += '<table:table-cell table:number-columns-repeated="2"><text:p>1</text:p>'
    text += "</table:table-cell></table:table-row></table:table>"
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{style}"
        f"</office:automatic-styles><office:body><office:text>{text}</office:text></office:body>"
        "</office:document-content>"
    )
    return _with_part({"mimetype": kind, "content.xml": content}, "content.xml")


def epub():
    container = '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:container"><rootfiles>'
    container += '<rootfile full-path="book.opf"/></rootfiles></container>'
    book = '<package xmlns="http://www.idpf.org/2007/opf"><manifest><item id="a" href="a.xhtml" '
    book += 'media-type="application/xhtml+xml"/></manifest><spine><itemref idref="a"/></spine>'
    parts = {"mimetype": "application/epub+zip", "META-INF/container.xml": container}
    parts |= {"book.opf": book + "</package>", "a.xhtml": "<html><body><p>Tea</p></body></html>"}
    return _with_part(parts, "book.opf")


def digest():
    from shokado.functions.document.digests.read import read_digest
    from shokado.functions.stores.media import Media

    def read(data):
        for format in ("json", "txt"):
            read_digest(Media(data=data), format, None, "Which order failed?", 2000)

    log = b"".join(b"2026-01-05 09:00:%02d INFO order %d sent\n" % (n, n) for n in range(30))
    tree = b'{"orders": [{"id": 1, "state": "failed", "at": [1.5e3, null]}, {"id": "\\u00e9"}]}'
    return read, [log + b"FATAL failed\n  at a.b\n", tree, b"<a><b c='1'>failed</b><b/></a>"]


def main(name, folder, *flags):
    import atheris

    parse, seeds = globals()[name]()
    for number, seed in enumerate(seeds):
        (Path(folder) / f"seed-{number}").write_bytes(seed)
        with contextlib.suppress(Refusal):
            parse(seed)  # It also imports what the parser imports lazily.
    _instrument_own_code(atheris)

    def fuzz(data):
        with contextlib.suppress(Refusal):
            parse(data)

    atheris.Setup([sys.argv[0], folder, *flags], fuzz)
    atheris.Fuzz()


def _instrument_own_code(atheris):
    for name, module in list(sys.modules.items()):
        if name.startswith(("shokado.functions", "shokado.bentos")):
            owned = [v for v in vars(module).values() if getattr(v, "__module__", None) == name]
            members = [m for one in owned if isinstance(one, type) for m in vars(one).values()]
            for function in (getattr(one, "__wrapped__", one) for one in (*owned, *members)):
                if hasattr(function, "__code__"):
                    atheris.instrument_func(function)


if __name__ == "__main__":
    main(*sys.argv[1:])
