import { NONE } from '../../batch/batch.ts';
import { namesOf, type BatchBuilder } from '../../batch/builder.ts';
import { cutEventText } from '../../batch/event-text.ts';
import type { EventsEncoder } from '../../batch/events.ts';
import { GAUGE } from '../../batch/meaning.ts';
import type { EventIngest } from '../../ingest/events.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { MISS, SpanCache } from '../../wire/span-cache.ts';
import { Attributes, type AttributeSpan } from './attributes.ts';
import type { OtlpSender } from './convention.ts';
import { Event, type EventReader } from './event.ts';
import { PlainConvention } from './plain-convention.ts';
import { walkResources, type EnvelopeVisitor, type ScopeInfo } from './resources.ts';

/** Scans OTLP spans or log records in place. Labels are named plainly whatever the tenant's `naming`. */
export class EventScanner implements EnvelopeVisitor {
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #encoder: EventsEncoder;
  readonly #items: EventReader;
  readonly #convention: PlainConvention;
  readonly #attributes: Attributes;
  readonly #event = new Event();
  /** Events of one name are a family. */
  readonly #families = new SpanCache();
  #nameLabelOfFamily: number[] = [];
  #unit = NONE;

  constructor(reader: ProtoReader, { builder, encoder }: EventIngest, items: EventReader) {
    this.#reader = reader;
    this.#builder = builder;
    this.#encoder = encoder;
    this.#items = items;
    this.#convention = new PlainConvention(reader, builder);
    this.#attributes = new Attributes(reader, builder);
    this.#event.attributes.tag = items.attributesTag;
  }

  /** Scans one group of `resourcesByToken`. */
  scan(resources: readonly number[], sender: OtlpSender): void {
    // A stack trace too long for a label must not keep its error from being counted.
    this.#attributes.begin(this.#convention.begin(sender, { isLenient: true }));
    this.#families.clear();
    this.#nameLabelOfFamily = [];
    this.#unit = this.#builder.dictionary.string(this.#items.unit);
    this.#items.begin();
    walkResources(this.#reader, resources, this);
  }

  beginResource(attributes: AttributeSpan): void {
    this.#convention.beginResource(attributes);
  }

  beginScope(scope: ScopeInfo): void {
    this.#builder.sets.share(this.#convention.sharedLabels(scope));
  }

  endResource(): void {}

  item(end: number): void {
    const event = this.#event;
    const { point } = event;
    event.clear();
    if (!this.#items.read(event, end)) return;

    const known = this.#families.find(this.#reader, event.nameStart, event.nameEnd);
    point.family = known === MISS ? this.#families.store(this.#addFamily(event)) : known;
    event.labels[0] = this.#nameLabelOfFamily[point.family] ?? NONE;
    point.set = this.#attributes.setWith(event.attributes, event.labels);
    // Rejected apart from its family, since the message would quote the name, which may be a URL with a token.
    if (point.set < 0) this.#builder.reject(point.set, point.set);
    else if (this.#builder.addNumber(point, event.value)) this.#encoder.add(this.#reader, event.detail);
  }

  #addFamily({ nameStart, nameEnd }: Event): number {
    const { dictionary, rules } = this.#builder;
    const given = cutEventText(this.#reader.bytes.toString('utf8', nameStart, nameEnd), rules);
    const name = given || this.#items.defaultName;
    const names = dictionary.metricNames(name, namesOf(GAUGE), 'verbatim');
    const family = this.#builder.family(names, dictionary.string(name), this.#unit, NONE, GAUGE);
    this.#nameLabelOfFamily[family] = dictionary.label(this.#items.nameLabel, given);
    return family;
  }
}

/** For resources that are refused unread. */
export function countEvents(reader: ProtoReader, resources: readonly number[]): number {
  let events = 0;
  const ignore = (): void => {};
  walkResources(reader, resources, {
    beginResource: ignore,
    beginScope: ignore,
    endResource: ignore,
    item: () => events++,
  });
  return events;
}
