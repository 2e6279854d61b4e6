"""A namespace's Deployments as processes, each behind a balancer that stands for its Service."""

import contextlib
import itertools
import os
import random
import socket
import socketserver
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.support.server import free_port, launched_server, wait_until_ready


class Balancer(socketserver.ThreadingTCPServer):
    """As kube-proxy does, it gives each connection to a ready replica, chosen by chance."""

    daemon_threads, block_on_close, request_queue_size = True, False, 128

    def __init__(self):
        super().__init__(("127.0.0.1", free_port()), None)
        self.url, self.ready = f"http://127.0.0.1:{self.server_address[1]}", []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, caller, _):
        port = int(random.choice(self.ready).url.rpartition(":")[2])
        with socket.create_connection(("127.0.0.1", port)) as replica:
            threading.Thread(target=_pipe, args=(caller, replica), daemon=True).start()
            _pipe(replica, caller)


def _pipe(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Pods(contextlib.ExitStack):
    def __init__(self, namespace, folder):
        super().__init__()
        self.namespace, self.folder = namespace, folder
        self.balancers = {name: Balancer() for name in namespace.all("deployments")}
        self._numbers = itertools.count(1)
        for balancer in self.balancers.values():
            self.callback(balancer.server_close)
            self.callback(balancer.shutdown)

    def roll(self, source):
        """Every Deployment at once. In each, a new replica is ready before an old one stops."""
        deployments = self.namespace.all("deployments")
        with ThreadPoolExecutor(len(deployments)) as pool:
            list(pool.map(lambda one: self._roll(one, source), deployments.values()))

    def _roll(self, deployment, source):
        name = deployment["metadata"]["name"]
        [container] = deployment["spec"]["template"]["spec"]["containers"]
        ready = self.balancers[name].ready
        old = list(ready)
        for _ in range(deployment["spec"]["replicas"]):
            ready.append(self._start(name, container, source))
            if old:
                ready.remove(old[0])
                old[0].terminate()
                grace_s = deployment["spec"]["template"]["spec"]["terminationGracePeriodSeconds"]
                assert old.pop(0).process.wait(grace_s) == 0

    def _start(self, name, container, source):
        """Only its addresses and its folders differ from a pod's."""
        folder, variables = self.folder / f"{name}-{next(self._numbers)}", {}
        for variable, value in self.namespace.variables_of(container).items():
            for service, balancer in self.balancers.items():
                value = value.replace(f"http://{service}:3000", balancer.url)
            is_mounted = value.startswith(("/data", "/models"))
            variables[variable] = f"{folder}{value}" if is_mounted else value
        variables |= {"PATH": os.environ["PATH"], "HF_HUB_OFFLINE": "1"}
        program, *arguments = container["args"][: container["args"].index("--host")]
        command = ["env", "-i", *(f"{k}={v}" for k, v in variables.items()), sys.executable]
        command += [source / "deploy/image" / program, *arguments]
        server = self.enter_context(launched_server(folder, command, free_port(), {}))
        wait_until_ready(server)
        return server
