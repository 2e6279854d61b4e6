"""How long the tasks of a killed worker wait before they are taken up."""

import asyncio
import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from loadtest.bench_accept import encoded, send
from loadtest.harness import Row
from tests.support.server import Server, running_server

NOTE = {"kind": "prepare", "target": "text", "text": "Plums are ripe."}
GIVE_UP_S = 180


def freeze_midway(server: Server, worker: psutil.Process) -> list[str]:
    """Stop the worker at a moment when it holds tasks, and return their ids."""
    while True:
        asyncio.run(send(server, [encoded("/v1/tasks", data=NOTE)] * 100))
        for _ in range(20):
            worker.send_signal(signal.SIGSTOP)
            if tasks := server.http.get("/v1/tasks?status=running").json()["tasks"]:
                return [task["task_id"] for task in tasks]
            worker.send_signal(signal.SIGCONT)
            time.sleep(0.2)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder, running_server(Path(folder)) as server:
        (worker,) = (process for process in server.processes() if "Worker" in process.cmdline())
        held = freeze_midway(server, worker)
        worker.kill()
        killed_at, waiting = time.monotonic(), held
        while waiting and time.monotonic() - killed_at < GIVE_UP_S:
            time.sleep(0.5)
            tasks = (server.http.get(f"/v1/tasks/{task_id}").json() for task_id in waiting)
            waiting = [task["task_id"] for task in tasks if task["status"] != "done"]
        seconds = time.monotonic() - killed_at
    result = f"{len(held) - len(waiting)} of {len(held)} done {seconds:.0f} s after the kill"
    yield Row("Tasks held by a killed worker", result, "within 60 s", seconds < 60)
