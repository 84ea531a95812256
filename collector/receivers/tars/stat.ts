import type { TarsConfig } from '../../../contract/tars-config.ts';
import type { Receipt } from '../../ingest/ingest.ts';
import type { Gateway } from '../gateway.ts';
import type { Call } from './packet.ts';
import type { Peer } from './peer.ts';
import type { TarsReader } from './reader.ts';
import { SelfReporters } from './self-reporters.ts';
import { checkDecodedSize, EntriesBySender } from './senders.ts';
import { readStatEntries, tokenOfEntry, type StatEntry } from './stat-report.ts';
import { ViewRules, type Report, type View } from './stat-views.ts';
import { sizeOfView, StatWindows } from './stat-windows.ts';

/** The servant `StatObj`: counts and times of the calls between services. */
export class StatServant {
  readonly windows: StatWindows;
  readonly #gateway: Gateway;
  readonly #reader: TarsReader;
  readonly #config: () => TarsConfig;
  readonly #selfReporters = new SelfReporters();
  #rules: ViewRules | undefined;

  constructor(gateway: Gateway, reader: TarsReader, config: () => TarsConfig) {
    this.windows = new StatWindows(gateway);
    this.#gateway = gateway;
    this.#reader = reader;
    this.#config = config;
  }

  /** Resolves once the call's window is in the spool. */
  report(call: Call, peer: Peer): Promise<Receipt[]> {
    const reader = this.#reader;
    const config = this.#config();
    if (this.#rules?.config !== config) this.#rules = new ViewRules(config, this.#selfReporters);
    const rules = this.#rules;

    const bySender = new EntriesBySender<StatEntry>(this.#gateway, peer, call.token);
    readStatEntries(reader, call.openArgument(reader, 1, 'msg'), (entry) => bySender.add(entry, tokenOfEntry(entry)));
    const role = reader.int(call.openArgument(reader, 2, 'bFromClient')) === 0 ? 'server' : 'client';

    const { address } = peer;
    const nowMs = performance.now();
    let callBytes = 0;
    const parts = bySender.admitted().map(({ sender, entries }) => {
      const report: Report = { role, dataid: sender.tenant.dataid, appName: sender.appName ?? '', address };
      const views: View[] = [];
      const bytesBefore = callBytes;
      for (const entry of entries) {
        for (const view of rules.viewsOf(entry, report, nowMs)) {
          views.push(view);
          callBytes += sizeOfView(view);
        }
        checkDecodedSize(callBytes, this.#gateway);
      }
      return { sender, views, bytes: callBytes - bytesBefore };
    });
    const intervalMs = config.disable_aggregate ? 0 : config.aggregate_interval;
    return Promise.all(parts.map(({ sender, views, bytes }) => this.windows.add(sender, views, bytes, intervalMs)));
  }
}
