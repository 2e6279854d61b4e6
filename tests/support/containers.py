"""Images built and run by buildah, which needs neither an engine nor an image registry."""

import contextlib
import json
import os
import shutil
import ssl
import subprocess
from pathlib import Path

from tests.support.server import free_port, launched_server, wait_until_ready
from tests.support.tools import program

BASE = "localhost/debian-python"
TRUSTED = "/etc/ssl/certs/ca-certificates.crt"
# A folder of wheels that this machine's pip looks in, such as a CPU build of torch.
WHEELS = os.environ.get("PIP_FIND_LINKS")


class Images:
    def __init__(self, folder):
        self.folder = folder
        storage = ["--root", folder / "images", "--runroot", folder / "run"]
        self.command = [program("buildah"), *storage, "--storage-driver", "vfs"]

    def buildah(self, *arguments):
        done = subprocess.run([*self.command, *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
        return done.stdout.strip()

    def make_base(self):
        """Debian with Python, as python:3.11-slim is. It trusts what this machine trusts."""
        root = self.folder / "debian"
        packages = "--include=python3-venv,python3-pip,python-is-python3,ca-certificates"
        command = [program("debootstrap"), "--variant=minbase", packages, "bookworm", root]
        subprocess.run(command, check=True, capture_output=True)
        # BentoML's Dockerfile installs uv with the system's pip, and compiles two packages.
        (root / "usr/lib/python3.11/EXTERNALLY-MANAGED").unlink()
        subprocess.run(
            ["chroot", root, "apt-get", "install", "-qy", "--no-install-recommends", "python3-dev"],
            check=True,
            capture_output=True,
        )
        shutil.rmtree(root / "var/cache/apt/archives")
        shutil.copy(
            ssl.get_default_verify_paths().cafile, root / "usr/local/share/ca-certificates/host.crt"
        )
        subprocess.run(["chroot", root, "update-ca-certificates"], check=True, capture_output=True)
        container = self.buildah("from", "scratch")
        self.buildah("add", container, root, "/")
        variables = dict.fromkeys(("SSL_CERT_FILE", "PIP_CERT", "REQUESTS_CA_BUNDLE"), TRUSTED)
        variables |= {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
        variables |= {"UV_FIND_LINKS": WHEELS} if WHEELS else {}
        self.buildah("config", *(f"--env={k}={v}" for k, v in variables.items()), container)
        self.buildah("commit", "--rm", container, BASE)
        shutil.rmtree(root)

    def build(self, tag, dockerfile, context, *options):
        wheels = [f"--volume={WHEELS}:{WHEELS}:ro"] if WHEELS else []
        options = ["--isolation=chroot", "--pull-never", *wheels, *options]
        self.buildah("build", *options, "--tag", tag, "--file", dockerfile, context)

    @contextlib.contextmanager
    def running(self, tag, *arguments, **variables):
        """The image's own entry point and user, with none of this process's variables."""
        container = self.buildah("from", "--pull-never", tag)
        image = json.loads(self.buildah("inspect", "--type=image", tag))["OCIv1"]["config"]
        root = Path(self.buildah("mount", container))
        size = subprocess.check_output(["du", "--summarize", "--block-size=MB", root], text=True)
        print(f"{tag} takes {size.split()[0]} on disk")
        hub = {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")}
        options = [f"--env={name}={value}" for name, value in (hub | variables).items()]
        command = [*self.command, "run", "--isolation=chroot", *options, container, "--"]
        command += [*image["Entrypoint"], *arguments]
        try:
            with launched_server(self.folder / tag, command, free_port(), {}) as server:
                wait_until_ready(server)
                yield server
        finally:
            self.buildah("rm", container)
