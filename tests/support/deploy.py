"""For the tests of the deployments."""

import os
from unittest import mock

from shokado.specs.settings import Settings


def settings_from(variables):
    """The settings that a container with just these variables would have."""
    ours = {name for name in variables if name.startswith("SHOKADO_")}
    assert ours <= {f"SHOKADO_{name.upper()}" for name in Settings.model_fields}
    with mock.patch.dict(os.environ, variables, clear=True):
        return Settings()
