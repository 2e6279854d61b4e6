"""What every service declares to BentoML, and the secret that guards the inner ones."""

import hmac
import os
import secrets
from typing import Any

from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from shokado.bentos.timeouts import replace_request_timeout
from shokado.functions.models.loading import gpu_count
from shokado.specs.refusals import Refusal
from shokado.specs.services import GPU_SERVICES, SERVICES
from shokado.specs.settings import settings

SECRET_HEADER = "x-shokado-secret"
OPEN_PATHS = frozenset({"/livez", "/readyz", "/healthz", "/metrics"})
# BentoML's own 504 cannot stop a thread, so it is set beyond the deadline that the work keeps.
TIMEOUT_MARGIN_S = 30

# BentoML hands each service the next GPU, even one that does not exist.
if gpu_count() < GPU_SERVICES:
    os.environ.setdefault("BENTOML_DISABLE_GPU_ALLOCATION", "1")
# The services share cores, and a thread that spins while it waits takes them from the others.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# `bentoml serve` imports this before it starts the services, which inherit the value. A service
# that is started in any other way makes one of its own, and so lets nobody in.
_LAUNCH_SECRET = os.environ.setdefault("_SHOKADO_LAUNCH_SECRET", secrets.token_hex(32))
replace_request_timeout()


def service_secret() -> str:
    return settings().service_secret or _LAUNCH_SECRET


def service_options(name: str) -> dict[str, Any]:
    needs = SERVICES[name]
    gpu = {"gpu": 1, "gpu_type": needs.gpu.bentoml} if needs.gpu else {}
    return {
        "name": name,
        "resources": {"cpu": str(needs.cores), "memory": f"{needs.memory_gib}Gi", **gpu},
        "workers": 1,
        "traffic": {
            "timeout": settings().request_timeout_s + TIMEOUT_MARGIN_S,
            "concurrency": needs.concurrency,
        },
        # By default a caller closes all its connections every 100 calls, even those in use.
        "runner_connection": {"max_requests": 10**9, "max_age": 1e9},
        # Shokado makes its own spans. These would be recorded on every call and then dropped.
        "tracing": {"excluded_urls": ".*"},
        # The audit line says more, and says it once.
        "logging": {"access": {"enabled": False}},
    }


class RequireSecret:
    """Inner services unpickle what they are sent, so only the deployment may call them."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and scope["path"] not in OPEN_PATHS:
            sent = dict(scope["headers"]).get(SECRET_HEADER.encode(), b"")
            if not hmac.compare_digest(sent, service_secret().encode()):
                cause = "This is an inner service, and the call lacks the deployment's secret."
                refusal = Refusal("forbidden", cause, "Call the gateway instead.")
                return await JSONResponse(refusal.to_problem(), 403)(scope, receive, send)
        await self.app(scope, receive, send)
