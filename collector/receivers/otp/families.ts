import { NONE, Part } from '../../batch/batch.ts';
import { namesOf, type BatchBuilder } from '../../batch/builder.ts';
import { Rejection } from '../../batch/rejection.ts';
import { holds } from '../../wire/bytes.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { tagsOf } from '../../wire/schema.ts';
import { SpanTable } from '../span-table.ts';
import { fromIdentifier, isIdentifier, MARKER, toIdentifier } from './base62.ts';
import { COUNTER, HISTOGRAM, type Descriptor } from './descriptors.ts';
import { OTP } from './schema.ts';

const AVG_TAG = tagsOf(OTP, 'Metric').avg;

/** A custom metric's group, or the scope of the metrics that have none. */
export interface Group {
  scopeLabel: number;
  /** How it appears in its metrics' names, with the `_` after it. */
  infix: string | undefined;
}

/** The families of one wire name. They last while its descriptor and group stay the same. */
export class NamedFamilies {
  descriptor: Descriptor | undefined;
  group: Group | undefined;
  /** Of an average, the sum's. */
  main = 0;
  /** Of an average only. */
  count = 0;
}

export interface RpcFamilies {
  scopeLabel: number;
  started: number;
  handled: number;
  seconds: number;
}

/** Finds or adds a request's groups and families. */
export class Families {
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #groups: SpanTable<Group>;
  readonly #named: SpanTable<NamedFamilies>;
  #rpc: Partial<Record<'client' | 'server', RpcFamilies>> = {};
  #normal: Group | undefined;
  #dimensionless = NONE;

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#groups = new SpanTable(reader, (start, end) => this.#newGroup(start, end));
    this.#named = new SpanTable(reader, () => new NamedFamilies());
  }

  /** Call for each Batch. */
  begin(): void {
    this.#groups.clear();
    this.#named.clear();
    this.#rpc = {};
    this.#normal = undefined;
    this.#dimensionless = this.#builder.dictionary.string('1');
  }

  group(start: number, end: number): Group {
    return this.#groups.get(start, end);
  }

  normalGroup(): Group {
    return (this.#normal ??= { scopeLabel: this.#scopeLabel('normal_property'), infix: undefined });
  }

  rpc(side: 'client' | 'server'): RpcFamilies {
    return (this.#rpc[side] ??= this.#newRpc(side));
  }

  named(start: number, end: number, descriptor: Descriptor, group: Group): NamedFamilies {
    const families = this.#named.get(start, end);
    if (families.descriptor === descriptor && families.group === group) return families;
    const builder = this.#builder;
    const { meaning, valueTag } = descriptor;
    const names = this.#outputNames(start, end, valueTag === AVG_TAG ? Part.Sum + 1 : namesOf(meaning));
    const original = names < 0 ? NONE : this.#originalName(start, end, descriptor, group);
    families.descriptor = descriptor;
    families.group = group;
    if (valueTag === AVG_TAG && names >= 0) {
      families.main = builder.family(names + Part.Sum, original, NONE, NONE, meaning);
      families.count = builder.family(names + Part.Count, original, this.#dimensionless, NONE, meaning);
    } else {
      families.main = families.count = builder.family(names, original, NONE, NONE, meaning);
    }
    return families;
  }

  #outputNames(start: number, end: number, parts: number): number {
    const { bytes } = this.#reader;
    const { dictionary, rules } = this.#builder;
    if (end - start > rules.limits.max_label_value_bytes) return Rejection.TooLong;
    return isIdentifier(bytes, start, end)
      ? dictionary.metricNamesFromBytes(this.#reader, start, end, parts, 'escape')
      : dictionary.metricNames(toIdentifier(bytes.subarray(start, end)), parts, 'escape');
  }

  /** Strips exactly what the SDK adds. Guessing at underscores would cut `my_group` or `orders_total` short. */
  #originalName(start: number, end: number, { prefix, suffix }: Descriptor, { infix }: Group): number {
    const reader = this.#reader;
    const { bytes } = reader;
    const { dictionary } = this.#builder;
    if (prefix === undefined || infix === undefined) return dictionary.bytes(reader, start, end);
    const from = start + prefix.length + infix.length;
    const to = end - suffix.length;
    const isWrapped =
      from < to &&
      holds(reader, start, prefix) &&
      holds(reader, start + prefix.length, infix) &&
      holds(reader, to, suffix);
    if (!isWrapped) return dictionary.bytes(reader, start, end);
    if (!holds(reader, from, MARKER)) return dictionary.bytes(reader, from, to);
    return dictionary.string(fromIdentifier(bytes.toString('utf8', from, to)));
  }

  #scopeLabel(name: string): number {
    return this.#builder.dictionary.label('scope_name', name);
  }

  #newGroup(start: number, end: number): Group {
    const name = start === end ? Buffer.from('default') : this.#reader.bytes.subarray(start, end);
    const scopeLabel = this.#scopeLabel(name.toString());
    return { scopeLabel, infix: scopeLabel < 0 ? undefined : `${toIdentifier(name)}_` };
  }

  #newRpc(side: string): RpcFamilies {
    const builder = this.#builder;
    const { dictionary } = builder;
    const family = (ending: string, unit: number, meaning: number): number => {
      const name = `rpc_${side}_${ending}`;
      const names = dictionary.metricNames(name, namesOf(meaning));
      return builder.family(names, dictionary.string(name), unit, NONE, meaning);
    };
    return {
      scopeLabel: this.#scopeLabel(`${side}_metrics`),
      started: family('started_total', this.#dimensionless, COUNTER),
      handled: family('handled_total', this.#dimensionless, COUNTER),
      seconds: family('handled_seconds', dictionary.string('s'), HISTOGRAM),
    };
  }
}
