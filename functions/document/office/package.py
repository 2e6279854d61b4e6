"""The ZIP of XML parts behind every office file: its password, its limits and its links."""

import contextlib
import functools
import io
import posixpath
import zipfile
import zlib
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from lxml import etree

from shokado.functions.document.office.containers import decrypted
from shokado.functions.intake.sniffing.office import OLE
from shokado.functions.stores.media import Media
from shokado.specs.refusals import Refusal, corrupt
from shokado.specs.settings import settings

Element: TypeAlias = Any

_FORMAT_BY_ROOT = {"document": "docx", "workbook": "xlsx", "presentation": "pptx"}
_USUAL_MAIN_PARTS = ("word/document.xml", "xl/workbook.xml", "ppt/presentation.xml")
# A tree takes many times the memory of its XML, so one gets this share of the unzip limit.
_TREE_SHARE = 16
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, etree.XMLSyntaxError, EOFError, NotImplementedError,
    OSError, ValueError,
)  # fmt: skip


class Link(NamedTuple):
    kind: str  # The last word of the relationship's type, such as "slide".
    target: str
    is_external: bool


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._entries = {
            entry.filename.replace("\\", "/").lstrip("/").lower(): entry
            for entry in archive.infolist()
        }
        # zipfile gives no more bytes than an entry declares, so this sum can be trusted.
        settings().check_unzipped(sum(entry.file_size for entry in archive.infolist()))
        self._bytes_opened = self._depth = 0

    def part(self, name: str) -> "Part | None":
        return Part(self, name) if name.lower() in self._entries else None

    def size(self, name: str) -> int:
        return self._entries[name.lower()].file_size

    def open(self, name: str) -> IO[bytes]:
        entry = self._entries[name.lower()]
        if entry.flag_bits & 1:
            raise Refusal(
                "encrypted", "The file's ZIP entries have a password.", "Send it without one."
            )
        # One part can be linked many times, so every opening counts.
        self._bytes_opened += entry.file_size
        settings().check_unzipped(self._bytes_opened)
        return self._archive.open(entry)

    @contextlib.contextmanager
    def opening_inner(self, data: bytes) -> "Iterator[Package]":
        """A package inside this one, which shares its limits."""
        settings().check_bundle_depth(self._depth + 1)
        with open_package(Media(data=data), None) as inner:
            inner._depth, inner._bytes_opened = self._depth + 1, self._bytes_opened
            yield inner
            self._bytes_opened = inner._bytes_opened

    def main_part(self) -> "tuple[str, Part]":
        declared = Part(self, "").linked("officeDocument")
        for part in (*declared, *filter(None, map(self.part, _USUAL_MAIN_PARTS))):
            if format := _FORMAT_BY_ROOT.get(part.root_tag()):
                return format, part
        raise corrupt("office file", "its main part is missing")


@dataclass
class Part:
    """Tags lose their namespace on parsing, so that Strict and Transitional files read alike."""

    package: Package
    name: str

    def read(self) -> bytes:
        with self._refusing_damage(), self.package.open(self.name) as stream:
            return stream.read()

    def blocks(self, size: int) -> Iterator[bytes]:
        with self._refusing_damage(), self.package.open(self.name) as stream:
            while block := stream.read(size):
                yield block

    @functools.cached_property
    def root(self) -> Element:
        return self._tree(keep_namespaces=False)

    def qualified_root(self) -> Element:
        """With its namespaces, for a tree that goes on to a library."""
        return self._tree(keep_namespaces=True)

    def root_tag(self) -> str:
        with contextlib.closing(self._parse()) as elements:
            return local_name(next(elements).getroottree().getroot())

    def children_of(self, tag: str) -> Iterator[Element]:
        """Those of the root's child with this tag, each thrown away once the next is asked for."""
        self._check_size()
        for element in self._parse():
            parent = element.getparent()
            is_inside = parent is not None and local_name(parent) == tag
            if is_inside and parent.getparent() is element.getroottree().getroot():
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del parent[0]

    def _tree(self, keep_namespaces: bool) -> Element:
        self._check_size()
        for element in self._parse(keep_namespaces):
            last = element
        return last

    def _check_size(self) -> None:
        size, most = self.package.size(self.name), settings().max_unzipped_bytes // _TREE_SHARE
        if size > most:
            raise Refusal(
                "too_large",
                f"The part {self.name} has {size:,} bytes unzipped; the limit is {most:,}.",
                "Split the file, or raise SHOKADO_MAX_UNZIPPED_BYTES.",
            )

    def stream(self, *tags: str) -> Iterator[Element]:
        """Elements with these tags, each thrown away once the next is asked for."""
        for element in self._parse():
            if element.tag in tags:
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]

    def _parse(self, keep_namespaces: bool = False) -> Generator[Element, None, None]:
        depth, most = 0, settings().max_nesting
        with self._refusing_damage(), self.package.open(self.name) as stream:
            events = etree.iterparse(
                stream,
                events=("start", "end"),
                resolve_entities=False,
                no_network=True,
                remove_comments=True,
                remove_pis=True,
                huge_tree=True,
            )
            for event, element in events:
                if event == "end":
                    depth -= 1
                    if not keep_namespaces:
                        element.tag = local_name(element)
                    yield element
                    continue
                depth += 1
                if depth > most:
                    settings().check_nesting(depth)
                # OpenOffice and EPUB name a DTD, which is never loaded.
                if depth == 1 and element.getroottree().docinfo.doctype and not keep_namespaces:
                    raise ValueError("it has a DTD, which office files may not")

    @contextlib.contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise corrupt(f"office file's part {self.name}", str(error)[:200]) from None

    @functools.cached_property
    def links(self) -> dict[str, Link]:
        folder, file = posixpath.split(self.name)
        listing = self.package.part(posixpath.join(folder, "_rels", f"{file}.rels"))
        links = {}
        for entry in listing.root if listing else ():
            target, is_external = entry.get("Target", ""), entry.get("TargetMode") == "External"
            if not is_external:
                path = posixpath.join("/", folder, target.replace("\\", "/"))
                target = posixpath.normpath(path).lstrip("/")
            links[entry.get("Id")] = Link(
                entry.get("Type", "").rpartition("/")[2], target, is_external
            )
        return links

    def follow(self, link_id: str | None) -> "Part | None":
        """The part that a link names. Links out of the file are never followed."""
        link = self.links.get(link_id or "")
        if link is None or link.is_external:
            return None
        return self.package.part(link.target) or self.package.part(unquote(link.target))

    def linked(self, kind: str) -> "list[Part]":
        ids = (link_id for link_id, link in self.links.items() if link.kind == kind)
        return list(filter(None, map(self.follow, ids)))

    @functools.cached_property
    def themes(self) -> "list[Part]":
        """Kept, since every slide asks its master for them."""
        return self.linked("theme")[:1]

    def address(self, link_id: str | None, fragment: str | None = None) -> str | None:
        link = self.links.get(link_id or "")
        if link is None or not link.is_external:
            return None
        return f"{link.target}#{fragment}" if fragment else link.target


def local_name(element: Element) -> str:
    """For an element that is still being parsed, and so still has its namespace."""
    return str(element.tag.rpartition("}")[2])


def attribute(element: Element, name: str) -> str | None:
    """A namespaced attribute, such as w:val or r:id, of an element that may be None."""
    for key, value in () if element is None else element.items():
        if key.endswith("}" + name):
            return str(value)
    return None


def whole_number(text: str | None, default: int = 0) -> int:
    try:
        return int(text or "")
    except ValueError:
        return default


def children(element: Iterable[Element]) -> Iterator[Element]:
    """With one branch of each AlternateContent, whose branches all say the same."""
    for child in element:
        if child.tag != "AlternateContent":
            yield child
        elif len(child):
            yield from children(child[0])


@contextlib.contextmanager
def open_package(media: Media, password: str | None) -> Iterator[Package]:
    with media.open() as stream:
        is_encrypted = stream.read(len(OLE)) == OLE
        stream.seek(0)
        source = io.BytesIO(decrypted(stream.read(), password)) if is_encrypted else stream
        try:
            archive = zipfile.ZipFile(source)
        except _DAMAGE:
            raise corrupt("office file", "its list of contents is damaged or cut off") from None
        with archive:
            yield Package(archive)
