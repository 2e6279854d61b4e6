"""How long a small text waits on a server that is busy with big workbooks."""

import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import shokado
from loadtest.bench_tables import write_sheet
from loadtest.harness import Row
from tests.support.server import running_server

WORKBOOKS, ROWS = 4, 50_000
MAX_WAIT_S = 1.0


def rows() -> Iterator[Row]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(folder) as server,
        ThreadPoolExecutor(WORKBOOKS) as pool,
    ):
        write_sheet(workbook := Path(folder, "orders.xlsx"), ROWS)
        client, waits_s = shokado.Client(server.url), []
        client.prepare(b"The first call starts a decoder.", "text")
        started = time.perf_counter()
        # With no budget, every row is written out.
        big = [pool.submit(client.prepare, workbook, "text") for _ in range(WORKBOOKS)]
        while not all(one.done() for one in big):
            time.sleep(0.25)
            sent = time.perf_counter()
            client.prepare(f"Note {len(waits_s)}: the rent is due.".encode(), "text")
            waits_s.append(time.perf_counter() - sent)
        busy_s = time.perf_counter() - started
        for one in big:
            one.result()
    result = (
        f"median {statistics.median(waits_s):.2f} s, at most {max(waits_s):.2f} s "
        f"({len(waits_s)} texts in the {busy_s:.0f} s that the workbooks took)"
    )
    name = f"A small text beside {WORKBOOKS} workbooks of {ROWS:,} rows"
    yield Row(name, result, f"{MAX_WAIT_S:g} s", max(waits_s) <= MAX_WAIT_S)
