import { setTimeout as sleep } from 'node:timers/promises';
import type { Receipt } from '../../ingest/ingest.ts';
import type { Gateway } from '../gateway.ts';
import type { Call } from './packet.ts';
import type { Peer } from './peer.ts';
import { PropertyClock } from './property-clock.ts';
import { readPropertyEntries, type PropertyEntry } from './property-report.ts';
import { PropertySeries } from './property-series.ts';
import type { TarsReader } from './reader.ts';
import { EntriesBySender } from './senders.ts';

const FREE_LEAD_MS = 100;

/** The servant `PropertyObj`: an application's own measurements. They are never added up or filtered. */
export class PropertyServant {
  readonly #gateway: Gateway;
  readonly #reader: TarsReader;
  readonly #clock = new PropertyClock();
  readonly #series: PropertySeries;

  constructor(gateway: Gateway, reader: TarsReader) {
    this.#gateway = gateway;
    this.#reader = reader;
    this.#series = new PropertySeries(reader, gateway.ingest.builder, this.#clock);
  }

  /** Resolves once the call is in the spool. */
  report(call: Call, peer: Peer): Promise<Receipt[]> {
    const bySender = new EntriesBySender<PropertyEntry>(this.#gateway, peer, call.token);
    readPropertyEntries(this.#reader, call.openArgument(this.#reader, 1, 'statmsg'), peer.address, (entry) =>
      bySender.add(entry, entry.reporter.name.token),
    );
    this.#clock.advanceTo(Date.now());
    const { ingest } = this.#gateway;
    const spooled = Promise.all(
      bySender.admitted().map(({ sender, entries }) => ingest.accept(sender, () => this.#series.fill(entries, sender))),
    );
    // A sender whose series has run ahead of the clock gets its answer late, which slows it to the clock's pace.
    const waitMs = this.#clock.leadMs - FREE_LEAD_MS;
    return waitMs > 0 ? spooled.then((receipts) => sleep(waitMs, receipts)) : spooled;
  }
}
