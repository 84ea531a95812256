/** Which series a Stat entry counts towards: original and aggregated, as reported and as its callee would see it. */
import { STAT_LABELS, type StatLabel, type TarsConfig } from '../../../contract/tars-config.ts';
import type { SelfReporters } from './self-reporters.ts';
import type { StatEntry, Tally } from './stat-report.ts';

export type Role = 'client' | 'server';

/** An entry's numbers under one set of labels. */
export interface View {
  role: Role;
  isAggregate: boolean;
  /** In the order of `STAT_LABELS`. An empty one is no label. */
  values: string[];
  tally: Tally;
}

/** What the entries of one sender in one call have in common. */
export interface Report {
  role: Role;
  dataid: number;
  appName: string;
  address: string;
}

/** One config's rules for making views. */
export class ViewRules {
  readonly config: TarsConfig;
  readonly #selfReporters: SelfReporters;
  readonly #dropped: Set<string>;
  readonly #underived: Set<string>;
  /** By role, the indexes in `STAT_LABELS` that aggregates leave out. */
  readonly #ignored: Record<Role, number[]>;

  constructor(config: TarsConfig, selfReporters: SelfReporters) {
    const ignoredFor = (role: Role): number[] =>
      config.tag_ignores
        .filter(({ scope_name }) => scope_name === SCOPE_NAMES[role])
        .flatMap(({ tags }) => tags.map((tag) => STAT_LABELS.indexOf(tag)));
    this.config = config;
    this.#selfReporters = selfReporters;
    this.#dropped = new Set(config.drop_original_services);
    this.#underived = new Set(['', '.', ...config.underived_services]);
    this.#ignored = { client: ignoredFor('client'), server: ignoredFor('server') };
  }

  viewsOf(entry: StatEntry, report: Report, nowMs: number): View[] {
    const views: View[] = [];
    const labels = labelsOf(entry, report);
    this.#add(views, report.role, labels, entry.tally);
    if (!this.config.is_derive_server_view) return views;

    const { service, set, version } = entry.callee;
    const callee = `${report.dataid} ${labels.callee_ip} ${service}`;
    if (report.role === 'server') {
      this.#selfReporters.noteReport(callee, nowMs);
    } else if (
      entry.calleeIp !== '' &&
      !this.#underived.has(service) &&
      !this.#selfReporters.noteCalls(callee, nowMs)
    ) {
      const own = { scope_name: SCOPE_NAMES.server, service_name: service, region: set, instance: entry.calleeIp };
      this.#add(views, 'server', { ...labels, ...own, version }, entry.tally);
    }
    return views;
  }

  #add(views: View[], role: Role, labels: Record<StatLabel, string>, tally: Tally): void {
    const { is_drop_original, disable_aggregate } = this.config;
    const values = Object.values(labels);
    const isDropped = is_drop_original && (this.#dropped.size === 0 || this.#dropped.has(labels.service_name));
    if (!isDropped) views.push({ role, isAggregate: false, values, tally });
    if (disable_aggregate) return;
    const kept = values.slice();
    for (const index of this.#ignored[role]) kept[index] = '';
    views.push({ role, isAggregate: true, values: kept, tally });
  }
}

const SCOPE_NAMES = { client: 'client_metrics', server: 'server_metrics' } as const;

/** The keys are in the order of `STAT_LABELS`. */
function labelsOf(entry: StatEntry, { role, appName, address }: Report): Record<StatLabel, string> {
  const { caller, callee } = entry;
  const isClient = role === 'client';
  const own = isClient ? caller : callee;
  const instance = (isClient ? entry.callerIp : entry.calleeIp) || address;
  return {
    app_name: appName,
    callee_con_setid: callee.set,
    callee_ip: isClient ? entry.calleeIp : instance,
    callee_method: entry.method,
    callee_server: callee.service,
    callee_service: callee.service,
    caller_con_setid: caller.set,
    caller_ip: isClient ? instance : entry.callerIp,
    caller_server: caller.service,
    caller_service: caller.service,
    code: String(entry.code),
    instance,
    region: own.set,
    rpc_system: 'tars',
    scope_name: SCOPE_NAMES[role],
    service_name: own.service,
    version: caller.version,
  };
}
