"""The topics, and how clients are set up for them."""

import logging
from collections.abc import Callable
from typing import Any

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic

from shokado.specs.refusals import Refusal
from shokado.specs.settings import settings
from shokado.specs.settings.stores import PRIORITIES

DEAD = "dead"
ADMIN_TIMEOUT_S = 10
# Another process was first.
ALREADY_DONE = (KafkaError.TOPIC_ALREADY_EXISTS, KafkaError.INVALID_PARTITIONS)
# Topics are made and grown while clients run, and the default is to look every five minutes.
METADATA_REFRESH_MS = 10_000

log = logging.getLogger("shokado")


def topic(name: str) -> str:
    """For a priority or `DEAD`. It also names the topic's consumer group."""
    return f"{settings().kafka_prefix}.{name}"


def client(kind: Callable[..., Any], properties: dict[str, Any]) -> Any:
    """The operator's `kafka_options` have the last word."""
    common = {
        "bootstrap.servers": ",".join(settings().kafka_servers),
        "client.id": "shokado",
        "topic.metadata.refresh.interval.ms": METADATA_REFRESH_MS,
        "reconnect.backoff.max.ms": 2000,
        # Above this librdkafka warns each client of the options that are for the other kinds.
        "log_level": 3,
    }
    try:
        return kind(common | properties | settings().kafka_options)
    except KafkaException as error:
        raise Refusal(
            "invalid_settings",
            f"Kafka's client cannot start: {error.args[0].str()}.",
            "Correct SHOKADO_KAFKA_OPTIONS; it takes librdkafka's property names.",
        ) from None


def ensure_topics(admin: Any = None) -> None:
    """Make or grow each topic to `kafka_partitions`. Raises if the brokers cannot be reached."""
    admin, wanted = admin or client(AdminClient, {}), settings().kafka_partitions
    found = admin.list_topics(timeout=ADMIN_TIMEOUT_S).topics
    names = [topic(name) for name in (*PRIORITIES, DEAD)]
    changes: dict[str, Any] = {}
    if missing := [NewTopic(name, wanted) for name in names if name not in found]:
        changes |= admin.create_topics(missing, request_timeout=ADMIN_TIMEOUT_S)
    if small := [name for name in names if name in found and len(found[name].partitions) < wanted]:
        grown = [NewPartitions(name, wanted) for name in small]
        changes |= admin.create_partitions(grown, request_timeout=ADMIN_TIMEOUT_S)
    for name, change in changes.items():
        try:
            change.result()
        except KafkaException as error:
            if error.args[0].code() not in ALREADY_DONE:
                reason = error.args[0].str()
                log.warning("Give the topic %s %d partitions; Kafka says: %s", name, wanted, reason)
