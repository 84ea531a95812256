"""Sends one of each instrument with the OpenTelemetry SDK, over "http" or "grpc". The environment has the address."""
import sys
from importlib import import_module

from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View

exporter = import_module(f"opentelemetry.exporter.otlp.proto.{sys.argv[1]}.metric_exporter").OTLPMetricExporter()
provider = MeterProvider(
    metric_readers=[PeriodicExportingMetricReader(exporter)],
    views=[View(instrument_name="blob.size", aggregation=ExponentialBucketHistogramAggregation(max_scale=0))],
)
meter = provider.get_meter("app")
meter.create_counter("orders.placed", description="Orders placed").add(3, {"pay.method": "card"})
meter.create_up_down_counter("carts.open").add(-2)
meter.create_gauge("room.heat", unit="Cel").set(21.5)
meter.create_histogram("rpc.time", unit="s", explicit_bucket_boundaries_advisory=[1]).record(0.5)
meter.create_histogram("blob.size").record(3)
provider.shutdown()
