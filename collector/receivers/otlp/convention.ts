import type { NameFilter } from '../../../contract/globs.ts';
import type { SharedLabels } from '../../batch/label-sets.ts';
import type { PackedMeaning } from '../../batch/meaning.ts';
import type { Sender } from '../../tenants/tenants.ts';
import type { AttributeRules, AttributeSpan } from './attributes.ts';
import type { ScopeInfo } from './resources.ts';

export interface OtlpSender extends Sender {
  /** The IP address that the request came from. */
  address: string;
}

/** Where a metric's strings lie in the request. */
export class MetricHeader {
  nameStart = 0;
  nameEnd = 0;
  unitStart = 0;
  unitEnd = 0;
  descriptionStart = 0;
  descriptionEnd = 0;
  meaning: PackedMeaning = 0;
}

/** How OTLP's resources, scopes and metrics become names and labels; a tenant's `naming` picks one. */
export interface Convention {
  /** Whether a histogram's minimum and maximum become series. */
  readonly keepsExtremes: boolean;
  /** Starts a Batch, and says how points' attributes are read in it. */
  begin(sender: OtlpSender): AttributeRules;
  beginResource(attributes: AttributeSpan): void;
  sharedLabels(scope: ScopeInfo): SharedLabels;
  /** The first of the family's output names in the dictionary. */
  metricNames(header: MetricHeader): number;
  /** `latestMs` is the time of the resource's newest point, or 0 if none was kept. */
  endResource(latestMs: number): void;
}

/** Labels that tell one replica of a service from another, most telling first. */
export const REPLICA_LABELS = [
  'service_instance_id',
  'k8s_pod_uid',
  'k8s_pod_name',
  'container_id',
  'host_name',
  'instance',
];

/** Collectors copy resource attributes onto points, and a command line holds passwords there too. */
export function withoutCommandLines(isResourceLabel: NameFilter): AttributeRules {
  return {
    isLabel: (key) => !/^process[._]command[._](args|line)$/.test(key) || isResourceLabel(key),
    filteredKeyBytes: 'process.command_args'.length,
  };
}
