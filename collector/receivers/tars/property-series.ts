/** Turns Property entries into points. */
import { NONE } from '../../batch/batch.ts';
import { Distribution, namesOf, Point, type BatchBuilder } from '../../batch/builder.ts';
import { additive, GAUGE, packMeaning, unpackMeaning, type PackedMeaning } from '../../batch/meaning.ts';
import { Rejection } from '../../batch/rejection.ts';
import type { Sender } from '../../tenants/tenants.ts';
import { ByteWriter } from '../../wire/byte-writer.ts';
import { bytesOf, type Bytes } from '../../wire/bytes.ts';
import { Hash } from '../../wire/hash.ts';
import { BucketSum } from '../bucket-sum.ts';
import { SpanTable } from '../span-table.ts';
import type { PropertyClock } from './property-clock.ts';
import type { PropertyEntry, Reporter } from './property-report.ts';
import { parseDecimal, parseDistr } from './property-values.ts';

const gauge = (usage: 'min' | 'max' | 'avg'): PackedMeaning => packMeaning({ ...unpackMeaning(GAUGE), usage });

const COUNT = additive('number', 'counter', 'delta');
const DISTR = additive('histogram', 'histogram', 'delta');
const UNKNOWN = additive('number', 'unknown', 'unknown');
const MEANINGS = new Map([
  ['Sum', additive('number', 'sum', 'delta')],
  ['Count', COUNT],
  ['Distr', DISTR],
  ['Min', gauge('min')],
  ['Max', gauge('max')],
  ['Avg', gauge('avg')],
]);

/** How a property's values were combined, as one Batch has it. */
interface Policy {
  meaning: PackedMeaning;
  label: number;
  unit: number;
  /** Ends the metric's name. */
  suffix: Bytes;
  hash: number;
}

const COLON = 0x3a;
const NAME_KEY = 'property_name';

export class PropertySeries {
  readonly #source: Bytes;
  readonly #builder: BatchBuilder;
  readonly #clock: PropertyClock;
  readonly #policies: SpanTable<Policy>;
  readonly #point = new Point();
  readonly #buckets = new BucketSum();
  readonly #distribution = new Distribution();
  readonly #text = new ByteWriter();
  readonly #hash = new Hash();

  constructor(source: Bytes, builder: BatchBuilder, clock: PropertyClock) {
    this.#source = source;
    this.#builder = builder;
    this.#clock = clock;
    this.#policies = new SpanTable(source, (start, end) => this.#newPolicy(start, end));
  }

  /** Fills one Batch. */
  fill(entries: readonly PropertyEntry[], sender: Sender): void {
    this.#policies.clear();
    for (const [reporter, own] of Map.groupBy(entries, (entry) => entry.reporter)) {
      const reporterHash = this.#share(reporter, sender);
      for (const entry of own) this.#addEntry(entry, reporterHash);
    }
  }

  /** Returns a hash of the shared labels. */
  #share({ name, ip, container, version }: Reporter, { tenant, appName = '' }: Sender): number {
    const { dictionary, sets } = this.#builder;
    const labels = Object.entries({
      app_name: appName,
      container_name: container,
      i_property_ver: String(version),
      instance: ip,
      region: name.set,
      rpc_system: 'tars',
      scope_name: 'tars_property',
      service_name: name.service,
    });
    sets.share({ overrides: labels.map(([key, value]) => dictionary.label(key, value)) });
    const text = this.#text.clear();
    for (const [, value] of labels) text.text(`${value} `);
    return this.#hash.reset().addWord(tenant.dataid).addBytes(text, 0, text.length).low;
  }

  #addEntry({ nameStart, nameEnd, spans }: PropertyEntry, reporterHash: number): void {
    const source = this.#source;
    const builder = this.#builder;
    const { dictionary, sets } = builder;
    const point = this.#point;
    const text = this.#text;
    text.length = 0;
    text.text(NAME_KEY);
    text.append(source, nameStart, nameEnd);
    const nameLabel = dictionary.labelFromBytes(text, 0, NAME_KEY.length, NAME_KEY.length, text.length, 'verbatim');
    if (nameLabel < 0) return void builder.reject(nameLabel, nameLabel, spans.length / 4);
    const originalName = dictionary.bytes(source, nameStart, nameEnd);
    const entryHash = this.#hash.reset(reporterHash).addBytes(source, nameStart, nameEnd).low;

    text.length = 0;
    this.#appendWithoutColons(nameStart, nameEnd);
    const stemBytes = text.length;
    for (let at = 0; at < spans.length; at += 4) {
      const { meaning, label, unit, suffix, hash } = this.#policies.get(spans[at]!, spans[at + 1]!);
      text.length = stemBytes;
      text.append(suffix, 0, suffix.bytes.length);
      const names = dictionary.metricNamesFromBytes(text, 0, text.length, namesOf(meaning), 'normalise');
      point.family = builder.family(names, originalName, unit, NONE, meaning);
      sets.add(nameLabel);
      sets.add(label);
      point.set = sets.finish();
      // Thirty bits make a key that a Map holds without allocating.
      point.timeMs = this.#clock.timeFor((entryHash ^ hash) >> 2);
      if (meaning === DISTR) this.#addDistr(spans[at + 2]!, spans[at + 3]!);
      else this.#addNumber(parseDecimal(source.bytes, spans[at + 2]!, spans[at + 3]!), meaning);
    }
  }

  #appendWithoutColons(start: number, end: number): void {
    const { bytes } = this.#source;
    const text = this.#text;
    text.ensure(end - start);
    for (let at = start; at < end; at++) if (bytes[at] !== COLON) text.bytes[text.length++] = bytes[at]!;
  }

  #addNumber(value: number, meaning: PackedMeaning): void {
    const isBad = Number.isNaN(value) || (meaning === COUNT && value < 0);
    if (isBad) this.#builder.reject(Rejection.BadNumber, this.#point.family);
    else this.#builder.addNumber(this.#point, value);
  }

  #addDistr(start: number, end: number): void {
    const unreadable = parseDistr(this.#source.bytes, start, end, this.#buckets.begin());
    if (unreadable > 0) this.#builder.reject(Rejection.BadNumber, this.#point.family, unreadable);
    if (this.#buckets.size === 0) return;
    this.#buckets.writeTo(this.#distribution);
    this.#builder.addHistogram(this.#point, this.#distribution);
  }

  #newPolicy(start: number, end: number): Policy {
    const { dictionary } = this.#builder;
    const name = this.#source.bytes.toString('utf8', start, end);
    const meaning = MEANINGS.get(name) ?? UNKNOWN;
    return {
      meaning,
      label: dictionary.label('property_policy', name),
      unit: meaning === COUNT ? dictionary.string('1') : NONE,
      suffix: bytesOf(Buffer.from(`_${name.toLowerCase().replaceAll(':', '')}`)),
      hash: this.#hash.reset().addBytes(this.#source, start, end).high,
    };
  }
}
