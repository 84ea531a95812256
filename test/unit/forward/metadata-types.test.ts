import { expect, it } from 'vitest';
import { convertOtlp } from '../../support/convert.ts';
import { CUMULATIVE, metricsRequest } from '../../support/otlp.ts';
import { scanWrite } from '../../support/scanned.ts';

const typesOf = ({ samples }) => Object.fromEntries(samples.map(({ name, metadata }) => [name, metadata.type]));

it('sends a gauge histogram on as one', () => {
  const metadata = { type: 'gaugehistogram' };
  const scanned = scanWrite(2, [
    { labels: { __name__: 'queued' }, histograms: [{ resetHint: 3 }], metadata },
    { labels: { __name__: 'waiting_bucket', le: '+Inf' }, samples: [{ value: 1 }], metadata },
  ]);
  expect(typesOf(scanned)).toEqual({ queued: 'gaugehistogram', waiting_bucket: 'gaugehistogram' });
});

it("sends a histogram's minimum and maximum as plain gauges", () => {
  const histogram = { aggregationTemporality: CUMULATIVE, dataPoints: [{ count: 1, sum: 2, min: 2, max: 2 }] };
  expect(typesOf(convertOtlp(metricsRequest([{ name: 'h', histogram }]), { version: 2 }))).toMatchObject({
    h_sum: 'histogram',
    h_min: 'gauge',
    h_max: 'gauge',
  });
});
