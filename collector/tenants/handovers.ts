/**
 * The operator purges a reassigned DataID on every collector that exists. The volume of one that was scaled away misses
 * that, so each volume records its purges, and makes up for those of the policy's `handovers` that it lacks.
 */
import { join } from 'node:path';
import type { Logger } from 'pino';
import { handoversSchema, type Config } from '../../contract/config.ts';
import { readStored, replaceFile } from '../config/stored-file.ts';

const FORMAT = 1;
const RETRY_MS = 5000;

export interface HandoverOptions {
  logger: Logger;
  /** Deletes what `data_dir` holds of a DataID, and nothing in a shared database, which is the new owner's by now. */
  purgeVolume: (dataid: number) => Promise<void>;
  /** Applies the config in force again. */
  reapply: () => void;
}

function readPurges(path: string): Config['handovers'] {
  const parse = (json: unknown): Config['handovers'] => handoversSchema.parse((json as { purges: unknown }).purges);
  const ifDeleted = 'and each reassigned DataID is purged from data_dir again';
  return readStored(path, { format: FORMAT, parse, ifDeleted }) ?? {};
}

export class Handovers {
  /** The attempt under way, which never rejects. */
  catchingUp: Promise<void> | undefined;
  readonly #path: string;
  readonly #options: HandoverOptions;
  /** By DataID, the revision of the policy under which this volume was last purged of it. */
  #purges: Config['handovers'];
  #retry: NodeJS.Timeout | undefined;

  constructor(dataDir: string, options: HandoverOptions) {
    this.#path = join(dataDir, 'purges.json');
    this.#options = options;
    this.#purges = readPurges(this.#path);
  }

  /** The DataIDs whose former owner's data may still be here. They must not be served. */
  missedIn({ handovers }: Config): Set<number> {
    const missed = Object.entries(handovers).filter(([dataid, revision]) => (this.#purges[dataid] ?? 0) < revision);
    return new Set(missed.map(([dataid]) => Number(dataid)));
  }

  /** Throws, and records nothing, if the disk refuses. */
  record(dataid: number, revision = 0): void {
    this.#save({ [dataid]: revision });
  }

  /** Every purge has begun when this returns, so no reader gets at what it deletes at once. */
  catchUp(config: Config): void {
    const missed = this.missedIn(config);
    if (missed.size === 0 || this.catchingUp !== undefined) return;
    this.catchingUp = this.#purge([...missed], config.handovers).then(
      () => this.#reapply(),
      (error: Error) => this.#retryAfter(error),
    );
  }

  async stop(): Promise<void> {
    await this.catchingUp;
    clearTimeout(this.#retry);
  }

  async #purge(dataids: number[], handovers: Config['handovers']): Promise<void> {
    const purges = dataids.map((dataid) => this.#options.purgeVolume(dataid));
    // None may still be running when a later attempt admits the new owner.
    await Promise.allSettled(purges);
    await Promise.all(purges);
    this.#save(handovers);
    this.#options.logger.info({ dataids }, 'purged data_dir of the former owners of reassigned DataIDs');
  }

  #save(purges: Config['handovers']): void {
    const next = { ...this.#purges };
    for (const [dataid, revision] of Object.entries(purges)) next[dataid] = Math.max(revision, next[dataid] ?? 0);
    replaceFile(this.#path, JSON.stringify({ format: FORMAT, purges: next }));
    this.#purges = next;
  }

  #reapply(): void {
    this.catchingUp = undefined;
    try {
      this.#options.reapply();
    } catch (error) {
      this.#retryAfter(error as Error);
    }
  }

  #retryAfter({ message }: Error): void {
    this.catchingUp = undefined;
    this.#options.logger.error({ cause: message }, 'a reassigned DataID is refused until data_dir is purged of it');
    clearTimeout(this.#retry);
    this.#retry = setTimeout(() => this.#reapply(), RETRY_MS);
  }
}
