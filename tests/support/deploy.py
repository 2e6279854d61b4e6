"""For the tests of the deployments."""

import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest import mock

from shokado.specs.settings import Settings
from tests.support.docs import ROOT


def settings_from(variables):
    """The settings that a container with just these variables would have."""
    ours = {name for name in variables if name.startswith("SHOKADO_")}
    assert ours <= {f"SHOKADO_{name.upper()}" for name in Settings.model_fields}
    with mock.patch.dict(os.environ, variables, clear=True):
        return Settings()


def build_bento(folder, *arguments):
    env = os.environ | {"BENTOML_HOME": str(folder), "BENTOML_DO_NOT_TRACK": "true"}
    command = [Path(sys.executable).with_name("bentoml"), "build", "--version", "1", *arguments]
    subprocess.run(command, cwd=ROOT, env=env, check=True, capture_output=True)
    return folder / "bentos" / "shokado" / "1"


def source_of(commit, folder):
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder
