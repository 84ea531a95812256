import { anyGlob, type NameFilter } from '../../../contract/globs.ts';
import { NONE } from '../../batch/batch.ts';
import { namesOf, Point, type BatchBuilder } from '../../batch/builder.ts';
import type { SharedLabels } from '../../batch/label-sets.ts';
import { GAUGE, unpackMeaning } from '../../batch/meaning.ts';
import { prometheusLabelName, prometheusMetricName } from '../../batch/prometheus-names.ts';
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

/** These become `job` and `instance`, so `target_info` does not repeat them. */
const IDENTITY_LABELS = ['service_name', 'service_namespace', 'service_instance_id'];
const MAX_REMEMBERED_NAMES = 20_000;
const MAX_REMEMBERED_NAME_LENGTH = 200;

/** OpenTelemetry's Prometheus compatibility rules: suffixes, `job` and `instance`, and the resource in `target_info`. */
export class PrometheusConvention implements Convention {
  readonly keepsExtremes = false;
  readonly #reader: ProtoReader;
  readonly #builder: BatchBuilder;
  readonly #attributes: Attributes;
  readonly #names = new Map<string, string>();
  #sender!: OtlpSender;
  #isPromoted!: NameFilter;
  #identity: number[] = [];
  #promoted: number[] = [];
  #infoLabels: number[] = [];
  #service = NONE;

  constructor(reader: ProtoReader, builder: BatchBuilder) {
    this.#reader = reader;
    this.#builder = builder;
    this.#attributes = new Attributes(reader, builder);
  }

  begin(sender: OtlpSender): AttributeRules {
    const { isResourceLabel, settings } = sender.tenant;
    this.#sender = sender;
    this.#isPromoted = anyGlob(settings.resource_labels.include.map((glob) => glob.replaceAll('.', '_')));
    this.#attributes.begin({ isLabel: isResourceLabel, labelName: prometheusLabelName });
    return { ...withoutCommandLines(isResourceLabel), labelName: prometheusLabelName };
  }

  beginResource(attributes: AttributeSpan): void {
    const { dictionary } = this.#builder;
    const { tenant, address } = this.#sender;
    const labels = this.#attributes.labelsOf(attributes);
    const byName = new Map(labels.filter((label) => label > NONE).map((label) => [dictionary.nameOf(label), label]));
    const valueOf = (name: string): string => (byName.has(name) ? dictionary.valueOf(byName.get(name)!) : '');
    const labelsWhere = (isWanted: NameFilter): number[] =>
      [...byName].filter(([name]) => isWanted(name)).map(([, label]) => label);

    const [service, namespace] = [valueOf('service_name'), valueOf('service_namespace')];
    const job = service !== '' && namespace !== '' ? `${namespace}/${service}` : service;
    // Only `instance` tells replicas apart here, so it stands in for whichever attribute does.
    const replica = REPLICA_LABELS.map(valueOf).find((value) => value !== '');
    const isFilledIn = tenant.settings.resource_labels.instance_from_address;
    const instance = isFilledIn ? (replica ?? address) : valueOf('service_instance_id');
    const rejections = labels.filter((label) => label < 0);
    this.#identity = [dictionary.label('job', job), dictionary.label('instance', instance), ...rejections];
    this.#promoted = labelsWhere(this.#isPromoted);
    this.#infoLabels = labelsWhere((name) => !IDENTITY_LABELS.includes(name));
    this.#service = byName.get('service_name') ?? NONE;
  }

  sharedLabels({ name, version }: ScopeInfo): SharedLabels {
    const { dictionary } = this.#builder;
    const scopeName = dictionary.label('otel_scope_name', name);
    return {
      overrides: [...this.#identity, scopeName, dictionary.label('otel_scope_version', version)],
      fallbacks: this.#promoted,
      scope: { service: this.#service, scopeName },
    };
  }

  metricNames({ nameStart, nameEnd, unitStart, unitEnd, meaning }: MetricHeader): number {
    const name = this.#reader.bytes.toString('utf8', nameStart, nameEnd);
    const unit = this.#reader.bytes.toString('utf8', unitStart, unitEnd);
    const key = `${meaning} ${unit.length} ${unit}${name}`;
    let output = this.#names.get(key);
    if (output === undefined) {
      const { originalType, type } = unpackMeaning(meaning);
      const suffixType = originalType === 'sum' && type === 'counter' ? 'counter' : 'other';
      output = prometheusMetricName(name, unit, originalType === 'gauge' ? 'gauge' : suffixType);
      if (this.#names.size >= MAX_REMEMBERED_NAMES) this.#names.clear();
      if (key.length <= MAX_REMEMBERED_NAME_LENGTH) this.#names.set(key, output);
    }
    return this.#builder.dictionary.metricNames(output, namesOf(meaning), 'escape');
  }

  endResource(latestMs: number): void {
    if (latestMs === 0 || this.#infoLabels.length === 0) return;
    const builder = this.#builder;
    const { dictionary, sets } = builder;
    sets.share({
      overrides: [...this.#identity, ...this.#infoLabels],
      scope: { service: this.#service, scopeName: NONE },
    });
    const point = new Point();
    const description = dictionary.string('Target metadata');
    point.family = builder.family(dictionary.metricNames('target_info', 1), NONE, NONE, description, GAUGE);
    point.set = sets.finish();
    point.timeMs = latestMs;
    builder.addNumber(point, 1);
  }
}
