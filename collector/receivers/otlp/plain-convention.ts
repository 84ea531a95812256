import { NONE } from '../../batch/batch.ts';
import { namesOf, type BatchBuilder } from '../../batch/builder.ts';
import type { SharedLabels } from '../../batch/label-sets.ts';
import type { ProtoReader } from '../../wire/proto-reader.ts';
import { Attributes, type AttributeRules, type AttributeSpan } from './attributes.ts';
import {
  REPLICA_LABELS,
  withoutCommandLines,
  type Convention,
  type MetricHeader,
  type OtlpSender,
} from './convention.ts';
import type { ScopeInfo } from './resources.ts';

/** The default: names only have characters replaced, and resource attributes go on every series. */
export class PlainConvention implements Convention {
  readonly keepsExtremes = true;
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #attributes: Attributes;
  #sender!: OtlpSender;
  #resourceLabels: number[] = [];
  #fallbacks: number[] = [];

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#attributes = new Attributes(reader, builder);
  }

  begin(sender: OtlpSender, { isLenient = false } = {}): AttributeRules {
    this.#sender = sender;
    this.#attributes.begin({ isLabel: sender.tenant.isResourceLabel, isLenient });
    return { ...withoutCommandLines(sender.tenant.isResourceLabel), isLenient };
  }

  beginResource(attributes: AttributeSpan): void {
    const { dictionary } = this.#builder;
    const { tenant, address, appName = '' } = this.#sender;
    const labels = this.#attributes.labelsOf(attributes);
    const isTold = (label: number): boolean => label > NONE && dictionary.isNamedAny(label, REPLICA_LABELS);
    // Without this, two pods' counters would interleave in one series and read as a run of resets.
    const needsInstance = tenant.settings.resource_labels.instance_from_address && !labels.some(isTold);
    this.#fallbacks = needsInstance ? [dictionary.label('instance', address)] : [];
    if (appName !== '') labels.push(dictionary.label('app_name', appName));
    this.#resourceLabels = labels;
  }

  sharedLabels(scope: ScopeInfo): SharedLabels {
    const scopeName = this.#builder.dictionary.label('scope_name', scope.name);
    return { overrides: [...this.#resourceLabels, scopeName], fallbacks: this.#fallbacks };
  }

  metricNames({ nameStart, nameEnd, meaning }: MetricHeader): number {
    return this.#builder.dictionary.metricNamesFromBytes(
      this.#reader,
      nameStart,
      nameEnd,
      namesOf(meaning),
      'normalise',
    );
  }

  endResource(): void {}
}
