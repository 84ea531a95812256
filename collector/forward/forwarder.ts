import { isDeepStrictEqual } from 'node:util';
import type { Registry } from 'prom-client';
import { backendName, type BackendConfig } from '../../contract/backend.ts';
import type { Log } from '../spool/log.ts';
import type { Spool } from '../spool/spool.ts';
import { Backend, BackendMetrics, type BackendClient, type BackendDependencies } from './backend.ts';
import { HttpClient } from '../outbound/client.ts';
import { Lane } from './lane.ts';
import { Turns } from './turns.ts';

/** For the large records that lanes keep in memory while they send them. */
const MAX_HELD_BYTES = 64 * 1024 * 1024;

interface Destination {
  backend: Backend;
  lanes: Map<Log, Lane>;
}

/** Sends the spool to every backend, with a lane for each backend and DataID, so that none waits for another. */
export class Forwarder {
  readonly #spool: Spool;
  readonly #dependencies: BackendDependencies;
  readonly #heldBytes = new Turns(MAX_HELD_BYTES);
  readonly #destinations = new Map<string, Destination>();

  constructor(spool: Spool, { registry, ...rest }: Omit<BackendDependencies, 'metrics'> & { registry: Registry }) {
    this.#spool = spool;
    this.#dependencies = { ...rest, metrics: new BackendMetrics(registry) };
    spool.events.on('append', (log) => this.#wake(log)).on('close', (log) => this.#forget(log));
  }

  /** Changes nothing, and throws if a backend's files cannot be read. Pass the result to `configure`. */
  prepare(configs: readonly BackendConfig[]): BackendClient[] {
    return configs.map((config) => {
      const client = this.#destinations.get(backendName(config))?.backend.client;
      return isDeepStrictEqual(client?.config, config) ? client! : new HttpClient(config);
    });
  }

  /** The spool must have a reader for each backend by now. */
  configure(clients: readonly BackendClient[]): void {
    const byName = new Map(clients.map((client) => [backendName(client.config), client]));
    for (const name of this.#destinations.keys()) if (!byName.has(name)) this.#remove(name);
    for (const [name, client] of byName) {
      const destination = this.#destinations.get(name);
      if (destination === undefined) {
        this.#destinations.set(name, { backend: new Backend(name, client, this.#dependencies), lanes: new Map() });
        for (const log of this.#spool.logs) this.#wake(log);
      } else if (destination.backend.client !== client) {
        destination.backend.replaceClient(client);
        for (const lane of destination.lanes.values()) lane.retryNow();
      }
    }
  }

  /** Resolves once every backend has all that the spool holds. */
  async drain(): Promise<void> {
    const lanes = [...this.#destinations.values()].flatMap((destination) => [...destination.lanes.values()]);
    await Promise.all(lanes.map((lane) => lane.drain()));
  }

  close(): void {
    for (const name of this.#destinations.keys()) this.#remove(name);
  }

  #wake(log: Log): void {
    for (const { backend, lanes } of this.#destinations.values()) {
      lanes.getOrInsertComputed(log, () => new Lane(backend, log, this.#spool.reader, this.#heldBytes)).wake();
    }
  }

  #forget(log: Log): void {
    for (const { lanes } of this.#destinations.values()) {
      lanes.get(log)?.close();
      lanes.delete(log);
    }
  }

  #remove(name: string): void {
    const { backend, lanes } = this.#destinations.get(name)!;
    for (const lane of lanes.values()) lane.close();
    backend.close();
    this.#destinations.delete(name);
  }
}
