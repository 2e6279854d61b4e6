import contextlib

import pytest

from tests.support.browser import chromium, watched_page


# Not for the session: while Playwright runs, its event loop keeps `asyncio.run` from starting.
@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def visit(browser):
    """`visit(server, "/review")` gives a page. It takes the options of `watched_page`."""
    with contextlib.ExitStack() as pages:
        yield lambda *where, **how: pages.enter_context(watched_page(browser, *where, **how))
