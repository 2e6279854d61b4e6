"""The Helm chart, rendered by Helm and held to the schemas of Kubernetes, KEDA and Prometheus."""

import base64
import re
import subprocess
from pathlib import Path

import kubernetes_validate
import promql_parser
import pytest
import yaml
from cloudcoil.models.keda.v1alpha1 import ScaledObject
from cloudcoil.models.prometheus_operator.v1 import PodMonitor, PrometheusRule

import shokado
from shokado.specs.services import SERVICES
from tests.support.deploy import settings_from
from tests.support.tools import program

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
CHART = DEPLOY / "helm/shokado"
LEAST = ["--set", "image.repository=shokado,stores.secret=stores,stores.s3.bucket=files"]
FULL = [
    *("--values", CHART / "values-full.yaml"),
    *("--set-file", f"monitoring.alerts={DEPLOY}/monitoring/alerts.yaml"),
    *("--set-file", f"monitoring.dashboard={DEPLOY}/monitoring/dashboard.json"),
]
CUSTOM_KINDS = {kind.__name__: kind for kind in (ScaledObject, PodMonitor, PrometheusRule)}
DATABASE = {"SHOKADO_DATABASE_URL": "postgresql://database/shokado"}


def helm(*arguments, values=None):
    command = [program("helm"), *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=yaml.dump(values or {}), capture_output=True, text=True)


def rendered(options, **values):
    result = helm("template", "shokado", "--namespace", "media", *options, values=values)
    assert result.returncode == 0, result.stderr
    objects = {}
    for one in filter(None, yaml.safe_load_all(result.stdout)):
        name = one["metadata"]["name"].removeprefix("shokado-")
        assert objects.setdefault(one["kind"], {}).setdefault(name, one) is one
    return objects


@pytest.fixture(scope="module")
def full():
    return rendered(FULL)


def pod(objects, name):
    return objects["Deployment"][name]["spec"]["template"]["spec"]


def settings_of(objects, name):
    """What the product makes of the pod's variables."""
    [secret] = objects["Secret"].values()
    variables = DATABASE | objects["ConfigMap"]["settings"]["data"]
    for one in pod(objects, name)["containers"][0]["env"]:
        key = one.get("valueFrom", {}).get("secretKeyRef", {}).get("key")
        variables[one["name"]] = (
            base64.b64decode(secret["data"][key]).decode() if key else one["value"]
        )
    return settings_from(variables)


def triggers(objects, name):
    found = objects["ScaledObject"][name]["spec"]["triggers"]
    return {trigger["name"]: trigger["metadata"] for trigger in found}


def check_schemas(objects):
    for kind, named in objects.items():
        for one in named.values():
            if model := CUSTOM_KINDS.get(kind):
                # The models drop a field that they do not know, which this then misses.
                kept = model.model_validate(one).model_dump(
                    mode="json", by_alias=True, exclude_unset=True
                )
                assert kept["spec"] == one["spec"]
            else:
                kubernetes_validate.validate(one, "1.30", strict=True)


@pytest.mark.parametrize("options", [LEAST, FULL], ids=["least", "full"])
def test_helm_finds_no_fault(options):
    result = helm("lint", "--strict", *options)
    assert result.returncode == 0, result.stdout


def test_every_object_meets_its_schema(full):
    assert (
        CUSTOM_KINDS.keys() | {"Ingress", "NetworkPolicy", "PersistentVolumeClaim"} <= full.keys()
    )
    check_schemas(full)


def test_the_chart_has_the_products_version():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == shokado.__version__


@pytest.mark.parametrize("name", SERVICES)
def test_a_pod_asks_for_what_its_service_declares(full, name):
    needs, spec = SERVICES[name], pod(full, name.lower())
    [container] = spec["containers"]
    assert container["args"][:4] == ["shokado", "serve", "--service", name]
    resources = container["resources"]
    assert resources["requests"] == {"cpu": str(needs.cores), "memory": f"{needs.memory_gib}Gi"}
    assert resources["limits"].get("nvidia.com/gpu") == ("1" if needs.gpu else None)
    product = spec["nodeSelector"].get("nvidia.com/gpu.product")
    assert needs.gpu.name.upper() in product if needs.gpu else product is None
    assert settings_of(full, name.lower()).decoders == needs.cores


def test_every_pod_is_confined_probed_and_given_time_to_drain(full):
    for name in full["Deployment"]:
        spec, chosen = pod(full, name), settings_of(full, name)
        [container] = spec["containers"]
        assert spec["securityContext"]["runAsNonRoot"]
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert {"startupProbe", "readinessProbe", "livenessProbe"} <= container.keys()
        assert spec["terminationGracePeriodSeconds"] > chosen.drain_notice_s + chosen.stop_within_s
        assert len(chosen.service_secret) >= 32
        assert bool(chosen.api_keys) == (name == "gateway")


def test_every_address_leads_to_pods_of_that_service(full):
    chosen = settings_of(full, "worker")
    assert (len(chosen.service_urls), set(chosen.prepare_urls)) == (5, {"Audio", "Video"})
    for service, url in [*chosen.service_urls.items(), *chosen.prepare_urls.items()]:
        name = re.fullmatch(r"http://shokado-(.*):3000", url)[1]
        selector = {"matchLabels": full["Service"][name]["spec"]["selector"]}
        assert selected(full, selector) == {name}
        assert pod(full, name)["containers"][0]["args"][3] == service
        assert settings_of(full, name).prepare_only == (url in chosen.prepare_urls.values())
    assert (
        "nvidia.com/gpu" not in pod(full, "video-prepare")["containers"][0]["resources"]["limits"]
    )


def selected(objects, selector):
    def matches(labels):
        within = (labels[e["key"]] in e["values"] for e in selector.get("matchExpressions", []))
        return selector["matchLabels"].items() <= labels.items() and all(within)

    pods = objects["Deployment"].items()
    return {name for name, one in pods if matches(one["spec"]["template"]["metadata"]["labels"])}


def test_only_gateways_and_workers_reach_an_inner_service(full):
    def callers_of(name):
        policies = [policy["spec"] for policy in full["NetworkPolicy"].values()]
        applying = [spec for spec in policies if name in selected(full, spec["podSelector"])]
        rules = [rule for spec in applying for rule in spec["ingress"]]
        if not applying or any("from" not in rule for rule in rules):
            return "anyone"
        peers = [peer for rule in rules for peer in rule["from"] if "podSelector" in peer]
        return {pod for peer in peers for pod in selected(full, peer["podSelector"])}

    assert callers_of("gateway") == "anyone"
    assert callers_of("worker") == callers_of("backfill") == set()
    for name in ("image", "text", "video-prepare"):
        assert callers_of(name) == {"gateway", "worker", "backfill"}


def test_workers_scale_on_the_lag_of_their_own_topics(full):
    for name, priorities in [("worker", ["live", "normal"]), ("backfill", ["backfill"])]:
        assert settings_of(full, name).task_priorities == priorities
        watched = [(t["topic"], t["consumerGroup"]) for t in triggers(full, name).values()]
        assert watched == [(f"shokado.{priority}",) * 2 for priority in priorities]
    assert full["ScaledObject"]["backfill"]["spec"]["minReplicaCount"] == 0
    assert pod(full, "backfill")["nodeSelector"] == {"karpenter.sh/capacity-type": "spot"}


def test_services_wake_on_calls_and_grow_on_load_and_gpu_use(full):
    assert full["ScaledObject"].keys() == full["Deployment"].keys()
    assert not any("replicas" in one["spec"] for one in full["Deployment"].values())
    assert triggers(full, "video").keys() == {"wanted", "load", "gpu"}
    assert 'callee="VideoPrepare"' in triggers(full, "video-prepare")["wanted"]["query"]
    pods = re.search(r'pod=~"(.*?)"', triggers(full, "video")["gpu"]["query"])[1]
    assert re.fullmatch(pods, "shokado-video-5d9c7b6f4-x2k8p")
    assert not re.fullmatch(pods, "shokado-video-prepare-5d9c7b6f4-x2k8p")

    [endpoint] = full["PodMonitor"]["shokado"]["spec"]["podMetricsEndpoints"]
    job = f'job="{endpoint["relabelings"][0]["replacement"]}"'
    for name in full["ScaledObject"]:
        for signal, trigger in triggers(full, name).items():
            if query := trigger.get("query"):
                promql_parser.parse(query)
                assert 'namespace="media"' in query and (signal == "gpu" or job in query)


def test_each_install_has_keys_of_its_own_unless_it_is_given_some(full):
    keys = settings_of(full, "gateway").api_keys
    assert re.fullmatch(r"\w{40}:admin", keys[0])
    assert settings_of(rendered(LEAST), "gateway").api_keys != keys
    assert "Secret" not in rendered(LEAST, keysSecret="ours")


def test_values_change_what_is_declared():
    services = {
        "Audio": {"enabled": False},
        "Image": {"minReplicas": 0, "cores": 1.5, "settings": {"decoders": 3}},
        "Worker": {"maxReplicas": 50},
    }
    objects = rendered(
        LEAST,
        services=services,
        gpu={"enabled": False},
        settings={"max_upload_bytes": 5_000_000_000, "stream_hosts": ["a", "b"], "decoders": 2},
        keda={"enabled": True, "prometheus": "http://prometheus"},
        modelCache={"existingClaim": "weights"},
        networkPolicy={
            "gatewayFrom": [{"ipBlock": {"cidr": "192.0.2.0/24"}}],
            "egress": [{"ports": [{"port": 443}]}],
        },
        volumes=[{"name": "rules", "configMap": {"name": "rules"}}],
        volumeMounts=[{"name": "rules", "mountPath": "/rules"}],
    )
    check_schemas(objects)
    chosen = settings_of(objects, "image")
    assert (chosen.max_upload_bytes, chosen.stream_hosts) == (5_000_000_000, ["a", "b"])
    assert (chosen.decoders, settings_of(objects, "video").decoders) == (3, 2)
    assert (chosen.profile, chosen.kafka_partitions) == ("auto", 50)
    assert "audio" not in objects["Deployment"] and "Audio" not in chosen.service_urls
    assert objects["ScaledObject"]["image"]["spec"]["minReplicaCount"] == 0
    assert "nvidia" not in str(objects).lower()
    assert "PersistentVolumeClaim" not in objects and "weights" in str(pod(objects, "text"))
    assert "live|normal|backfill" in triggers(objects, "worker")["queue"]["query"]


@pytest.mark.parametrize(
    ("options", "values", "named"),
    [
        (["--set", "image.repository=a,stores.secret=b"], {}, "stores.s3.bucket"),
        (LEAST, {"keda": {"enabled": True}}, "keda.prometheus"),
        (LEAST, {"services": {"Smell": {}}}, "Smell"),
        (LEAST, {"services": {"Video": {"gpu": "l4"}}}, "gpu.kinds has no l4"),
        (LEAST, {"services": {"Video": {"minReplicas": 9}}}, "maxReplicas"),
        (LEAST, {"services": {"Gateway": {"minReplicas": 0}}}, "Gateway"),
    ],
)
def test_wrong_values_are_named(options, values, named):
    result = helm("template", "shokado", *options, values=values)
    assert result.returncode != 0 and named in result.stderr
