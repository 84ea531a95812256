import * as fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { EncoderV1 } from '../../../collector/forward/encoder-v1.ts';
import { Shipment } from '../../../collector/forward/shipment.ts';
import { judge } from '../../../collector/forward/verdict.ts';
import { RecordKind } from '../../../collector/spool/record.ts';
import { WrittenHeader } from '../../../collector/wire/remote-write.ts';
import { scanOtlp } from '../../support/convert.ts';
import { gauge, metricsRequest, point, T, toProtobuf } from '../../support/otlp.ts';
import { decodeWrite } from '../../support/remote-write.ts';

/** `rounds` records, each with one sample of the series `id="0"` up to `series`. A sample's value is its round. */
function recordsOf(series: number, rounds: number) {
  return Array.from({ length: rounds }, (_, round) => {
    const points = Array.from({ length: series }, (_, id) => point(round, T + round, { id: String(id) }));
    const payload = Buffer.from(
      new Uint8Array(scanOtlp(toProtobuf(metricsRequest([gauge('m', points)]))).encoded).buffer,
    );
    const position = (sequence) => ({ sequence, samples: sequence * series });
    return { kind: RecordKind.Metrics, samples: series, payload, at: position(round), next: position(round + 1) };
  });
}

/** Ships to a backend that keeps a request whole or not at all. `statusFor` gives its answer. */
function ship(records, statusFor, { maxSamples = 10_000, isUncertain = false } = {}) {
  const shipment = new Shipment(records, isUncertain);
  const encoder = new EncoderV1();
  const bodies = [];
  const stored = [];
  while (!shipment.isDone) {
    const request = shipment.nextRequest(records, encoder, maxSamples);
    const { samples } = decodeWrite(request.body);
    const status = statusFor(samples, bodies.length);
    expect(samples).toHaveLength(request.samples);
    bodies.push(request.body.toString('base64'));
    if (status === 204) stored.push(...samples);
    shipment.report(judge({ status, headers: {}, text: '' }, 1, request.samples));
  }
  for (const own of Map.groupBy(stored, ({ series }) => series).values()) {
    expect(own.map(({ value }) => value)).toEqual(own.map(({ value }) => value).sort((a, b) => a - b));
  }
  expect(shipment.outcome.delivered).toBe(stored.length);
  return { stored, bodies, outcome: shipment.outcome };
}

const refusing = (isBad) => (samples) => (samples.some(isBad) ? 400 : 204);

describe('a shipment', () => {
  it('loses only the refused series, and never repeats a refused request', async () => {
    const records = recordsOf(500, 4);
    const property = fc.property(fc.uniqueArray(fc.nat(499), { minLength: 1, maxLength: 2 }), (bad) => {
      const { stored, bodies } = ship(
        records,
        refusing(({ labels }) => bad.includes(Number(labels.id))),
      );
      expect(stored).toHaveLength((500 - bad.length) * 4);
      expect(new Set(bodies).size).toBe(bodies.length);
    });
    await fc.assert(property, { numRuns: 10 });
  });

  it('loses only the refused sample of a series that it merged from several requests', () => {
    const { stored } = ship(
      recordsOf(20, 8),
      refusing(({ labels, value }) => labels.id === '7' && value === 2),
    );
    expect(stored).toHaveLength(20 * 8 - 1);
  });

  it('spends its budget on the largest parts first, so that a run of bad series takes few others with it', () => {
    const { stored } = ship(
      recordsOf(2000, 1),
      refusing(({ labels }) => Number(labels.id) < 100),
    );
    expect(stored.length).toBeGreaterThan(1890);
  });

  it('gives up after 64 extra requests', () => {
    const { stored, bodies } = ship(recordsOf(1000, 1), () => 400);
    expect([stored.length, bodies.length]).toEqual([0, 65]);
  });

  it('loses nothing to a size limit, however many requests that takes', () => {
    const { stored, bodies } = ship(recordsOf(1000, 2), (samples) => (samples.length > 10 ? 413 : 204));
    expect(stored).toHaveLength(2000);
    expect(bodies.length).toBeGreaterThan(200);
  });

  it('cuts a large record into requests', () => {
    const { stored, bodies } = ship(recordsOf(1000, 1), () => 204, { maxSamples: 300 });
    expect([stored.length, bodies.length]).toEqual([1000, 4]);
  });

  it('counts a refusal as unconfirmed only after an attempt that may have succeeded', () => {
    const after = (first, options) =>
      ship(recordsOf(1, 1), (_, attempt) => (attempt === 0 ? first : 400), options).outcome.unconfirmed;
    expect([after(504), after(503), after(429), after(400, { isUncertain: true })]).toEqual([1, 0, 0, 1]);
  });
});

describe("a backend's answer", () => {
  const kindOf = (status, version, headers = {}) => judge({ status, headers, text: '' }, version, 10).kind;

  it.each([301, 401, 403, 404, 405, 408, 429, 500, 503])('%i is retried', (status) =>
    expect(kindOf(status, 1)).toBe('retry'),
  );

  it('C26: is trusted in version 2 only with counts', () => {
    expect([kindOf(204, 1), kindOf(204, 2), kindOf(415, 2)]).toEqual(['stored', 'downgrade', 'downgrade']);
    expect(kindOf(204, 2, { [WrittenHeader.Samples]: '8', [WrittenHeader.Histograms]: '2' })).toBe('stored');
    expect([
      kindOf(204, 2, { [WrittenHeader.Samples]: '8' }),
      kindOf(400, 2, { [WrittenHeader.Samples]: '8' }),
    ]).toEqual(['partial', 'partial']);
  });

  it('may ask for a wait in seconds or by date', () => {
    const waitMs = (value) => judge({ status: 429, headers: { 'retry-after': value }, text: '' }, 1, 1).retryAfterMs;
    expect([waitMs('2'), waitMs('soon'), waitMs('999999')]).toEqual([2000, 0, 3_600_000]);
    expect(waitMs(new Date(Date.now() + 600_000).toUTCString())).toBeGreaterThan(500_000);
  });
});
