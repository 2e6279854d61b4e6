"""A name that BentoML drops must fail here, and not by quietly switching a patch off."""

import importlib
import re

import pytest

from tests.support.docs import ROOT

# A private module, and what BentoML's own source must still say there.
RELIED_ON = {
    "_bentoml_impl.client.proxy2": ["class RemoteProxy", "def to_async", "self._session_manager =",
                                    "timeout=self._timeout", "default_headers"],
    "_bentoml_impl.server.app": ["CorkDispatcher(", "RunnerTrafficMetricsMiddleware"],
    "_bentoml_sdk.io_models": ["class IOMixin", "@classmethod\n    def mime_type(cls)"],
    "_bentoml_sdk.service.dependency": ["BentoMLContainer.remote_runner_mapping"],
    "_bentoml_sdk.service.factory": ["def to_asgi", "is_main"],
    "bentoml._internal.configuration.containers": ["prometheus_multiproc_dir",
                                                   "remote_runner_mapping"],
    "bentoml._internal.context": ["server_context =", "service_type", "service_name",
                                  "service_routes", "worker_index", "bento_name", "bento_version"],
    "bentoml._internal.log": ["def configure_server_logging"],
    "bentoml._internal.marshal.dispatcher": ["class Optimizer", "self.trigger_refresh()",
                                             "self.optimizer.wait", "self.train_optimizer("],
    "bentoml._internal.server.base_app": ["import TimeoutMiddleware"],
    "bentoml._internal.server.http.instruments": ["class RunnerTrafficMetricsMiddleware"],
    "bentoml._internal.server.http.traffic": ["class TimeoutMiddleware"],
}  # fmt: skip


@pytest.mark.parametrize("module", RELIED_ON)
def test_bentoml_still_has_what_shokado_relies_on(module):
    with open(importlib.import_module(module).__file__, encoding="utf-8") as file:
        source = file.read()
    gone = [name for name in RELIED_ON[module] if name not in source]
    assert not gone, f"{module} no longer has {gone}: mend bentos/bentoml_private.py"


def test_one_module_holds_the_private_names():
    private = re.compile(r"bentoml\._|\b_bentoml_|bentoml_cli|\._session_manager")
    sources = [*ROOT.glob("bentos/**/*.py"), *ROOT.glob("shokado/commands/*.py")]
    users = [path.name for path in sources if private.search(path.read_text("utf-8"))]
    assert users == ["bentoml_private.py"]
