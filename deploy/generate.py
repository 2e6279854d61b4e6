"""Write the files that follow from `specs/services.py`: `python -m deploy.generate`."""

from pathlib import Path
from typing import Any

import yaml

from shokado.bentos.packaging import core_settings, gpu_settings
from shokado.specs.services import CALLEES, SERVICES, Needs

DEPLOY = Path(__file__).parent
HEADER = "# Written by `python -m deploy.generate` from specs/services.py. Change that instead.\n"
# As `bentoml deployment list-instance-types` names them. `cpu.8` has four cores.
BENTOCLOUD_INSTANCES = {None: "cpu.8", "t4": "gpu.t4.1", "a100": "gpu.a100.1", "h100": "gpu.h100.1"}
# BentoCloud scales on requests, and a worker gets none.
BENTOCLOUD_WORKERS = 2
COLD_START_S = 1800


def chart_services() -> dict[str, Any]:
    services = {
        name: {
            "cores": needs.cores,
            "memoryGi": needs.memory_gib,
            "gpu": needs.gpu.name if needs.gpu else "",
            "concurrency": needs.concurrency,
            "minReplicas": needs.min_replicas,
            "maxReplicas": needs.max_replicas,
        }
        for name, needs in SERVICES.items()
    }
    return {"services": services, "callees": list(CALLEES), "gpuSettings": gpu_settings()}


def bentocloud_deployment() -> dict[str, Any]:
    return {
        "name": "shokado",
        "bento": "shokado:latest",
        # Shokado's own keys travel in the header that BentoCloud's tokens would take.
        "access_authorization": False,
        "secrets": ["shokado"],
        "envs": _envs(gpu_settings() | {"SHOKADO_PRELOAD_MODELS": "all"}),
        "services": {name: _bentocloud_service(name, needs) for name, needs in SERVICES.items()},
    }


def _bentocloud_service(name: str, needs: Needs) -> dict[str, Any]:
    least, most = needs.min_replicas, needs.max_replicas
    if name == "Worker":
        least = most = BENTOCLOUD_WORKERS
    return {
        "instance_type": BENTOCLOUD_INSTANCES[needs.gpu and needs.gpu.name],
        "scaling": {
            "min_replicas": least,
            "max_replicas": most,
            "policy": {"scale_down_stabilization_window": 600},
        },
        "deployment_strategy": "RollingUpdate",
        "cold_start_timeout": COLD_START_S,
        "envs": _envs(core_settings(needs.cores)),
    }


def _envs(variables: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in variables.items()]


def generated_files() -> dict[Path, str]:
    contents = {
        "helm/shokado/declared.yaml": chart_services(),
        "bentocloud.yaml": bentocloud_deployment(),
    }
    texts = {
        name: yaml.safe_dump(one, sort_keys=False, width=200) for name, one in contents.items()
    }
    texts["compose/gpu-settings"] = "".join(f"{k}='{v}'\n" for k, v in gpu_settings().items())
    return {DEPLOY / name: HEADER + text for name, text in texts.items()}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, "utf-8")
