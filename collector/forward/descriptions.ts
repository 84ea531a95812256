/** A metric's meaning in remote write's terms. */
import type { Description } from '../batch/meaning.ts';
import { prometheusUnit } from '../batch/prometheus-names.ts';
import { METRIC_TYPES, REMOTE_WRITE } from '../wire/remote-write.ts';
import { protobufTypeOf } from '../wire/schema.ts';

const RequestV1 = protobufTypeOf(REMOTE_WRITE, 'RequestV1');

export interface RemoteMetadata {
  type: number;
  help: string;
  unit: string;
}

function typeOf({ metric, originalType, type, temporality }: Description): (typeof METRIC_TYPES)[number] {
  if (originalType === 'summary') return 'summary';
  if (originalType === 'histogram' && type === 'gauge' && !/_(min|max)$/.test(metric)) return 'gaugehistogram';
  if (type !== 'counter') return type;
  // A delta typed as a counter would be fed to `rate()`, which reads each fall as a reset.
  if (temporality !== 'cumulative') return 'unknown';
  return originalType === 'histogram' ? 'histogram' : 'counter';
}

export function remoteMetadataOf(metric: Description): RemoteMetadata {
  return {
    type: METRIC_TYPES.indexOf(typeOf(metric)),
    help: metric.description ?? '',
    unit: prometheusUnit(metric.unit ?? ''),
  };
}

/** The `metadata` fields of a version 1 request. */
export function encodeDescriptions(descriptions: readonly Description[]): Uint8Array {
  const metadata = descriptions.flatMap((description) => {
    const own = { ...remoteMetadataOf(description), familyName: description.metric };
    // Tools look a histogram up by its bare name, and its sum is the part that has its unit.
    const isHistogramSum = description.originalType === 'histogram' && description.metric.endsWith('_sum');
    return isHistogramSum ? [own, { ...own, familyName: description.metric.slice(0, -'_sum'.length) }] : [own];
  });
  return RequestV1.encode({ metadata }).finish();
}
