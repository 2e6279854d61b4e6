"""The pages. Each is a folder with `page.html`, `main.js` and `style.css`, served as written."""

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent
STATIC_PREFIX = "/static/"


class Page(NamedTuple):
    folder: str
    title: str


PAGES = {
    "/": Page("playground", "Playground"),
    "/review": Page("review", "Review"),
    "/policy": Page("policy", "Policy"),
    "/status": Page("status", "Status"),
}


def is_page_file(path: str) -> bool:
    """These hold no data, so a browser may load them before it has a key."""
    return path in PAGES or path.startswith(STATIC_PREFIX)
