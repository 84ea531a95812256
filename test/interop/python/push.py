"""Pushes one of each type with the Prometheus client, then deletes the group. Arguments: URL, compression."""
import os
import sys

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Summary, delete_from_gateway, push_to_gateway
from prometheus_client.exposition import basic_auth_handler


def with_token(*args, **kwargs):
    return basic_auth_handler(*args, **kwargs, username="token", password=os.environ["TOKEN"])


registry = CollectorRegistry()
Counter("jobs", "Jobs done", ["note"], registry=registry).labels('a "订"').inc(2)
Gauge("heat", "Heat", registry=registry).set(-1.5e-7)
Histogram("wait", "Wait", buckets=[1], registry=registry).observe(0.5)
Summary("size", "Size", registry=registry).observe(3)

group = {"job": "nightly/eu", "grouping_key": {"dir": "/srv/a b", "shard": ""}, "handler": with_token}
push_to_gateway(sys.argv[1], registry=registry, compression=sys.argv[2] or None, **group)
delete_from_gateway(sys.argv[1], **group)
