import type { Receipt } from '../../ingest/ingest.ts';
import type { Sender } from '../../tenants/tenants.ts';
import { RequestError } from '../../wire/request-error.ts';
import type { Gateway } from '../gateway.ts';
import { MAX_LEAD_MS } from './property-clock.ts';
import { StatSeries } from './stat-series.ts';
import type { View } from './stat-views.ts';

/** Windows that hold more than this between them close early. */
const MAX_PENDING_BYTES = 8 * 1024 * 1024;
const WAITING_CALL_BYTES = 1024;

/** About how much memory a view takes while it waits, with its key. */
export function sizeOfView({ values, tally }: View): number {
  let bytes = 400 + 8 * tally.buckets.length;
  for (const value of values) bytes += value.length;
  return bytes;
}

/** The views of one tenant that wait for the same moment, by their labels. */
class Window {
  readonly sender: Sender;
  readonly groups = new Map<string, View[]>();
  readonly spooled = Promise.withResolvers<Receipt>();

  constructor(sender: Sender) {
    this.sender = sender;
  }

  add(view: View): void {
    const key = `${view.isAggregate}${view.role}${JSON.stringify(view.values)}`;
    const group = this.groups.get(key);
    if (group === undefined) this.groups.set(key, [view]);
    else group.push(view);
  }
}

/**
 * Adds up Stat views over a short window, one Batch per tenant. Original series wait with the aggregates, so that a
 * call is kept whole or not at all, and two calls never give one series two values at one time.
 */
export class StatWindows {
  readonly #gateway: Gateway;
  #windows = new Map<number, Window>();
  #pendingBytes = 0;
  #timer: NodeJS.Timeout | undefined;
  #intervalMs = 0;
  #lastTimeMs = 0;
  #isDraining = false;
  #spooling: Promise<unknown> = Promise.resolve();

  constructor(gateway: Gateway) {
    this.#gateway = gateway;
  }

  /** Resolves once the views are in the spool. With an `intervalMs` of 0 they wait only for the next millisecond. */
  add(sender: Sender, views: readonly View[], bytes: number, intervalMs: number): Promise<Receipt> {
    // Closing first also keeps a call that proves too large from taking others down with it.
    if (this.#pendingBytes + bytes > MAX_PENDING_BYTES) this.#close();
    const { dataid } = sender.tenant;
    const window = this.#windows.getOrInsertComputed(dataid, () => new Window(sender));
    for (const view of views) window.add(view);
    this.#intervalMs = intervalMs || this.#intervalMs;
    this.#pendingBytes += bytes + WAITING_CALL_BYTES;
    if (this.#pendingBytes > MAX_PENDING_BYTES) this.#close();
    else this.#timer ??= setTimeout(() => this.#close(), this.#isDraining ? 0 : intervalMs);
    return window.spooled.promise;
  }

  drain(): Promise<unknown> {
    this.#isDraining = true;
    this.#close();
    return this.#spooling;
  }

  #close(): void {
    const windows = [...this.#windows.values()];
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#windows = new Map();
    this.#pendingBytes = 0;
    if (windows.length === 0) return;
    // A backend keeps one value per series and millisecond, so no two windows share a time.
    const nowMs = Date.now();
    const hasSteppedBack = this.#lastTimeMs - nowMs > MAX_LEAD_MS;
    const timeMs = (this.#lastTimeMs = hasSteppedBack ? nowMs : Math.max(nowMs, this.#lastTimeMs + 1));
    for (const window of windows) window.spooled.resolve(this.#spool(window, timeMs));
    this.#spooling = Promise.allSettled([this.#spooling, ...windows.map(({ spooled }) => spooled.promise)]).then(
      () => {},
    );
  }

  async #spool({ sender, groups }: Window, timeMs: number): Promise<Receipt> {
    const { ingest, tenants } = this.#gateway;
    // The tenant may have been removed, and its data purged, while the window was open.
    if (tenants.get(sender.tenant.dataid) !== sender.tenant) throw new RequestError(401, 'the token is not known');
    return ingest.accept(sender, () => {
      const series = new StatSeries(ingest.builder, timeMs, this.#intervalMs);
      for (const views of groups.values()) series.add(views);
    });
  }
}
