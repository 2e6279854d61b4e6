"""Files that name another file or an address, and watches that tell if either is opened."""

import contextlib
import ctypes
import os
import select
import socket
import struct
import sys

import pymupdf
import pytest

from tests.support.office import RELATIONSHIPS, edited, run, word_file, workbook
from tests.support.sniff import id3_tag, recording

IN_OPEN = 0x20
MAIN, LINKS = "word/document.xml", "word/_rels/document.xml.rels"


@contextlib.contextmanager
def watching(path):
    """Yields a function that says whether any process has opened the file."""
    if sys.platform != "linux":
        pytest.skip("only Linux has inotify")
    libc = ctypes.CDLL(None)
    events = libc.inotify_init()
    assert libc.inotify_add_watch(events, os.fsencode(path), IN_OPEN) > 0
    try:
        yield lambda: bool(select.select([events], [], [], 0)[0])
    finally:
        os.close(events)


@contextlib.contextmanager
def listening():
    """Yields a loopback URL, and a function that says whether anything has connected to it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/clip.mov"
        yield url, lambda: bool(select.select([listener], [], [], 0)[0])


def hls(place):
    return f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{place}\n#EXT-X-ENDLIST\n".encode()


def concat(place):
    return f"ffconcat version 1.0\nfile '{place}'\n".encode()


def reference_movie(place):
    """A MOV whose track says, by a Macintosh alias, that its frames are in another file."""
    movie, path = bytearray(recording("mov", video="mpeg4")), place.encode()
    record = bytes(150) + struct.pack(">hH", 2, len(path)) + path + bytes(len(path) % 2)
    alias = struct.pack(">I4sI", len(record) + 16, b"alis", 0) + record + b"\xff\xff\0\0"
    for box in (b"moov", b"trak", b"mdia", b"minf", b"dinf", b"dref"):
        at = movie.rindex(box) - 4
        struct.pack_into(">I", movie, at, int.from_bytes(movie[at : at + 4]) + len(alias) - 12)
    return bytes(movie[: at + 16] + alias + movie[at + 28 :])


def word_file_with_a_dtd(place):
    declared = f'<!DOCTYPE d SYSTEM "{place}" [<!ENTITY % p SYSTEM "{place}"> %p;'
    declared += f'<!ENTITY e SYSTEM "{place}">]><w:document'
    letter = edited(word_file(f"<w:p>{run('Dear')}</w:p>"), MAIN, "Dear", "&e;")
    return edited(letter, MAIN, "<w:document", declared)


def word_file_with_links(place):
    drawn = 'xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
    body = (
        f'<w:p><w:r><w:drawing><a:blip {drawn} r:embed="inner" r:link="image"/></w:drawing></w:r>'
        f'<w:fldSimple w:instr="INCLUDETEXT {place}">{run("Dear")}</w:fldSimple></w:p>'
        '<w:altChunk r:id="aFChunk"/>'
    )
    links = "".join(
        f'<Relationship Id="{kind}" Type="{RELATIONSHIPS}/{kind}" Target="{place}" '
        'TargetMode="External"/>'
        for kind in ("image", "aFChunk", "attachedTemplate", "footnotes", "header")
    )
    links += f'<Relationship Id="inner" Type="{RELATIONSHIPS}/image" Target="../../..{place}"/>'
    return edited(word_file(body), LINKS, "</Relationships>", f"{links}</Relationships>")


def workbook_with_links(place):
    def fill(book, sheet):
        sheet.write_formula("A1", f'=WEBSERVICE("{place}")')
        sheet.write_formula("A2", f"='[{place}]Data'!A1")

    return workbook(fill)


def pdf_with_references(place):
    document = pymupdf.open()
    page = document.new_page()
    page.insert_text((72, 200), "Dear reader")
    page.insert_link({"kind": pymupdf.LINK_LAUNCH, "from": page.rect, "file": place})
    document.xref_set_key(page.get_contents()[0], "F", f"({place})")
    action = f"<</S/GoToR/F({place})/D[0/Fit]/Next<</S/URI/URI({place})>>>>"
    document.xref_set_key(document.pdf_catalog(), "OpenAction", action)
    return document.tobytes()


def svg(place):
    picture = f'<image href="{place}" width="9" height="9"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9">{picture}</svg>'.encode()


NAMING = {
    "list.m3u8": hls,
    "list.ffconcat": concat,
    "tagged-list.mp3": lambda place: id3_tag(20) + concat(place) + recording("mp3", "mp3"),
    "list-as-frames.avi": lambda place: recording("avi", video="mpeg4") + hls(place),
    "reference.mov": reference_movie,
    "dtd.docx": word_file_with_a_dtd,
    "links.docx": word_file_with_links,
    "links.xlsx": workbook_with_links,
    "references.pdf": pdf_with_references,
    "picture.svg": svg,
    "notes.md": lambda place: f"# Notes\n\n![A picture]({place})\n".encode(),
}
