"""Kubernetes' real API server and controllers, on loopback. It has no node, so no pod starts."""

import base64
import contextlib
import secrets
import ssl
import subprocess

import httpx
import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.support.server import free_port
from tests.support.tasks import eventually
from tests.support.tools import program

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}


class Namespace:
    """Held to the restricted Pod Security level."""

    def __init__(self, http, config, name):
        self.http, self.config, self.name = http, config, name
        body = {"metadata": {"name": name, "labels": RESTRICTED}}
        http.post("/api/v1/namespaces", json=body).raise_for_status()

    def path(self, kind):
        group = "apis/apps/v1" if kind == "deployments" else "api/v1"
        return f"/{group}/namespaces/{self.name}/{kind}"

    def all(self, kind):
        found = self.http.get(self.path(kind)).raise_for_status().json()["items"]
        return {one["metadata"]["name"]: one for one in found}

    def secret(self, name):
        data = self.all("secrets")[name]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def add_secret(self, name, values):
        body = {"metadata": {"name": name}, "stringData": values}
        self.http.post(self.path("secrets"), json=body).raise_for_status()

    def helm(self, *arguments, values=None):
        command = [program("helm"), "--kubeconfig", self.config, "--namespace", self.name]
        command += [*arguments, *(["--values", "-"] if values else [])]
        done = subprocess.run(command, input=yaml.dump(values), capture_output=True, text=True)
        assert done.returncode == 0 and "PodSecurity" not in done.stderr, done.stderr
        return done.stdout

    def variables_of(self, container):
        """As the kubelet would give them to it."""
        variables = {}
        for source in container["envFrom"]:
            if "secretRef" in source:
                variables |= self.secret(source["secretRef"]["name"])
            else:
                variables |= self.all("configmaps")[source["configMapRef"]["name"]]["data"]
        for one in container["env"]:
            kept = one.get("valueFrom", {}).get("secretKeyRef")
            variables[one["name"]] = (
                self.secret(kept["name"])[kept["key"]] if kept else one["value"]
            )
        return variables


@contextlib.contextmanager
def _running(folder, name, **options):
    command = [program(name), *(f"--{k.replace('_', '-')}={v}" for k, v in options.items())]
    with (
        (folder / f"{name}.log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def control_plane(folder):
    """Yields a function that makes a `Namespace`."""
    etcd, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(16), folder / "accounts.key"
    url, certificate = f"https://127.0.0.1:{port}", folder / "apiserver.crt"
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    key.write_bytes(
        rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    cluster = {"server": url, "certificate-authority": str(certificate)}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(yaml.dump(config))
    with contextlib.ExitStack() as stack:

        def run(name, **options):
            return stack.enter_context(_running(folder, name, **options))

        run(
            "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        api = run(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            secure_port=port,
            cert_dir=folder,
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_cluster_ip_range="10.96.0.0/24",
            service_account_issuer=url,
            service_account_key_file=key,
            service_account_signing_key_file=key,
        )
        eventually(lambda: (folder / "apiserver.key").exists() or api.poll() is not None)
        trusted, headers = ssl.create_default_context(cafile=certificate), {}
        headers["Authorization"] = f"Bearer {token}"
        http = stack.enter_context(httpx.Client(base_url=url, verify=trusted, headers=headers))

        def is_ready():
            assert api.poll() is None, (folder / "kube-apiserver.log").read_text()[-3000:]
            with contextlib.suppress(httpx.TransportError):
                return http.get("/readyz").is_success

        eventually(is_ready)
        run(
            "kube-controller-manager",
            kubeconfig=folder / "kubeconfig",
            controllers="deployment,replicaset,serviceaccount",
            leader_elect="false",
            secure_port=0,
        )
        yield lambda name: Namespace(http, folder / "kubeconfig", name)
