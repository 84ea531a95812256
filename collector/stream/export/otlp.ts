/** Exported series over OTLP/HTTP, as JSON. https://opentelemetry.io/docs/specs/otlp/ */
import type { Export } from '../../batch/exported.ts';
import { temporalityOf } from '../../batch/meaning.ts';
import type { HttpClient } from '../../outbound/client.ts';
import type { Deliver } from './courier.ts';
import { unpack, type ExportedSeries } from './packing.ts';

const CUMULATIVE = 2;
/** These say that the request itself is at fault. Any other answer may change, with the endpoint or our config. */
const REFUSALS = new Set([400, 413, 422]);

const nanosOf = (timeMs: number): string => `${Math.floor(timeMs)}000000`;

function metricOf(dataid: number, { name, labels, unit, description, meaning, points }: ExportedSeries): object {
  const attributes = Object.entries({ ...labels, dataid: String(dataid) }).map(([key, stringValue]) => ({
    key,
    value: { stringValue },
  }));
  const dataPoints = points.map(([timeMs, startMs, asDouble]) => ({
    attributes,
    timeUnixNano: nanosOf(timeMs),
    startTimeUnixNano: startMs === 0 ? undefined : nanosOf(startMs),
    asDouble,
  }));
  const data =
    temporalityOf(meaning) === 'cumulative'
      ? { sum: { dataPoints, aggregationTemporality: CUMULATIVE, isMonotonic: true } }
      : { gauge: { dataPoints } };
  return { name, unit: unit ?? undefined, description: description ?? undefined, ...data };
}

export function otlpDelivery(client: HttpClient): Deliver {
  return async (dataid, payload) => {
    const metrics = unpack(JSON.parse(payload) as Export).map((series) => metricOf(dataid, series));
    const request = { resourceMetrics: [{ scopeMetrics: [{ scope: { name: 'metricmeta' }, metrics }] }] };
    const reply = await client.post(
      dataid,
      { 'content-type': 'application/json' },
      Buffer.from(JSON.stringify(request)),
    );
    if ('error' in reply) throw new Error(`stream.otlp: ${reply.error}`);
    if (REFUSALS.has(reply.status)) return `stream.otlp: HTTP ${reply.status} ${reply.text}`;
    if (reply.status >= 300) throw new Error(`stream.otlp: HTTP ${reply.status}`);
    return undefined;
  };
}
