/** A small service on the OpenTelemetry SDK. It needs only a collector's address and its team's token. */
import { SpanKind } from '@opentelemetry/api';
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';
import { BatchSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';

export function startService(name: string, collectorUrl: string, token: string) {
  const to = (path: string) => ({ url: collectorUrl + path, headers: { authorization: `Bearer ${token}` } });
  const resource = resourceFromAttributes({ 'service.name': name, 'service.instance.id': `${name}-0` });
  const exporter = new OTLPMetricExporter(to('/v1/metrics'));
  const provider = new MeterProvider({
    resource,
    readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: 1000 })],
  });
  const spans = new BatchSpanProcessor({
    exporter: new OTLPTraceExporter(to('/v1/traces')),
    scheduledDelayMillis: 100,
  });
  const tracer = new TracerProvider({ resource, spanProcessors: [spans] }).getTracer('app');
  const meter = provider.getMeter('app');
  return {
    gauge(metric: string, value: number, meaning: { unit: string; description: string }) {
      meter.createObservableGauge(metric, meaning).addCallback((result) => result.observe(value));
    },
    served(route: string, endMs: number, durationMs: number) {
      tracer.startSpan(route, { kind: SpanKind.SERVER, startTime: new Date(endMs - durationMs) }).end(new Date(endMs));
    },
    stop: () => Promise.all([provider.shutdown(), spans.shutdown()]),
  };
}
