"""A check for servers that run from a wheel or a Bento, where a data file could be left behind."""

from pathlib import Path

from shokado.bentos.web import PAGES

WEB = Path(__file__).resolve().parents[2] / "bentos/web"


def assert_serves_the_pages(server):
    for path, page in PAGES.items():
        assert f"{page.title} · Shokado" in server.http.get(path).text
    files = [path for path in WEB.rglob("*") if path.suffix in (".js", ".css", ".svg")]
    assert len(files) > 2 * len(PAGES)
    for path in files:
        assert server.http.get(f"/static/{path.relative_to(WEB).as_posix()}").is_success, path
    assert server.http.get("/v1/samples/audio").content.startswith(b"OggS")
