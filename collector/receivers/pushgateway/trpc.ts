/** trpc's plugin pushes every metric under a few `trpc_` names, with the real name and type in labels. */
import { NONE } from '../../batch/batch.ts';
import type { BatchBuilder } from '../../batch/builder.ts';
import { METRIC_NAMES, normalise } from '../../batch/naming.ts';
import { bytesOf } from '../../wire/bytes.ts';
import { malformed, quote } from '../../wire/request-error.ts';
import { suffixOf, type Suffix } from '../prometheus/meanings.ts';
import { Role, type PushLabels } from './labels.ts';
import { Metric } from './metric.ts';

const TRPC_TYPES = new Set(['gauge', 'counter', 'histogram']);

/** Gives trpc's series the metrics that their `_name` and `_type` stand for. */
export class TrpcMetrics {
  readonly #builder: BatchBuilder;
  readonly #newNameId: () => number;
  readonly #renamed = new Map<string, Metric>();
  readonly #nameIds = new Map<string, number>();

  constructor(builder: BatchBuilder, newNameId: () => number) {
    this.#builder = builder;
    this.#newNameId = newNameId;
  }

  /** Call once the labels of a series of a `trpc_` metric are read. One that lacks either label stays as it is. */
  resolve(metric: Metric, labels: PushLabels): Metric {
    const name = labels.held(Role.TrpcName);
    const type = labels.held(Role.TrpcType);
    if (name === NONE || type === NONE) {
      labels.release(Role.TrpcName);
      labels.release(Role.TrpcType);
      return metric;
    }
    const key = `${metric.nameId} ${metric.type} ${name} ${type}`;
    const { dictionary } = this.#builder;
    return this.#renamed.getOrInsertComputed(key, () =>
      this.#rename(metric, dictionary.valueOf(name), dictionary.valueOf(type)),
    );
  }

  #rename(metric: Metric, original: string, type: string): Metric {
    const stem = normalise(original, METRIC_NAMES);
    if (stem === '') throw malformed(`the _name ${quote(original)} has no letter, digit or "_"`);
    const name = type === 'histogram' && metric.type !== 'histogram' ? stem + histogramEnding(metric.name) : stem;
    const nameId = this.#nameIds.getOrInsert(name, this.#newNameId());
    const bytes = bytesOf(Buffer.from(name));
    return Object.assign(new Metric(nameId, bytes, 0, bytes.bytes.length), {
      type: metric.type,
      help: metric.help,
      unit: metric.unit,
      originalName: this.#builder.dictionary.string(original),
      isMistyped: metric.isMistyped || type !== metric.type || !TRPC_TYPES.has(type),
    });
  }
}

/** For a histogram's series that came with no type, or the wrong one. */
function histogramEnding(name: string): Suffix {
  const source = bytesOf(Buffer.from(name));
  return suffixOf('histogram', source, 0, source.bytes.length);
}
