"""Services as separate processes, each with a data folder of its own.

with Fleet(folder, **settings_for_all) as fleet:
    text, gateway = fleet.start("Text"), fleet.start("Gateway")
    fleet.wait_until_ready()
"""

import contextlib
import itertools
import secrets
import sys
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from shokado.specs.services import CALLEES
from tests.support.server import free_port, launched_server, wait_until_ready


class Fleet:
    """Every callee has its address from the start, whether or not it ever runs."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.ports = {name: free_port() for name in CALLEES}
        urls = ",".join(f"{name}=http://127.0.0.1:{port}" for name, port in self.ports.items())
        self.settings = {"service_secret": secrets.token_hex(16), "service_urls": urls, **settings}
        self.servers = []
        self._numbers = itertools.count(1)
        self._stack = contextlib.ExitStack()

    def start(self, name, port=None, **settings):
        """Returns a `Server` at once, so that several can start together."""
        folder = self.folder / f"{name.lower()}-{next(self._numbers)}"
        command = [Path(sys.executable).with_name("shokado"), "serve", "--service", name]
        port = port or self.ports.get(name) or free_port()
        server = launched_server(folder, command, port, self.settings | settings)
        self.servers.append(self._stack.enter_context(server))
        return self.servers[-1]

    def wait_until_ready(self):
        """For each service but those that the test has stopped."""
        for server in self.servers:
            if not server.is_stopped:
                wait_until_ready(server)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()


def metric(server, name, **labels):
    """The sum of the series that have these labels, or None where there is no such series."""
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    samples = [one for family in families for one in family.samples if one.name == name]
    values = [one.value for one in samples if labels.items() <= one.labels.items()]
    return sum(values) if values else None
