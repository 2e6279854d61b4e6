"""Programs that some tests need. `.ci/run` installs them all."""

import os
import shutil
from pathlib import Path

import pytest

# Debian keeps PostgreSQL's server off the PATH, and `.ci/run` installs into .tools.
FOLDERS = [
    Path(__file__).resolve().parents[2] / ".tools/bin",
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
]


def program(name):
    """Its path. Without it the test skips, or fails where REQUIRE_TOOLS is set, as in CI."""
    search = os.pathsep.join([os.environ.get("PATH", ""), *map(str, FOLDERS)])
    if found := shutil.which(name, path=search):
        return found
    give_up = pytest.fail if os.environ.get("REQUIRE_TOOLS") else pytest.skip
    give_up(f"{name} is not installed; .ci/run installs it")
