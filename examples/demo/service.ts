/** A small service on the OpenTelemetry SDK. It needs only a collector's address and its team's token. */
import { OTLPMetricExporter } from '@opentelemetry/exporter-metrics-otlp-proto';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { MeterProvider, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics';

export function startService(name: string, collectorUrl: string, token: string) {
  const exporter = new OTLPMetricExporter({
    url: `${collectorUrl}/v1/metrics`,
    headers: { authorization: `Bearer ${token}` },
  });
  const provider = new MeterProvider({
    resource: resourceFromAttributes({ 'service.name': name, 'service.instance.id': `${name}-0` }),
    readers: [new PeriodicExportingMetricReader({ exporter, exportIntervalMillis: 1000 })],
  });
  const meter = provider.getMeter('app');
  return {
    gauge(metric: string, value: number, meaning: { unit: string; description: string }) {
      meter.createObservableGauge(metric, meaning).addCallback((result) => result.observe(value));
    },
    stop: () => provider.shutdown(),
  };
}
