import { EventEmitter } from 'node:events';
import { mkdirSync } from 'node:fs';
import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import type { Config } from '../../contract/config.ts';
import { RequestError, tooLarge } from '../wire/request-error.ts';
import { spareDiskBytes } from './disk.ts';
import { listDataIds, logDirOf, spoolDirOf } from './layout.ts';
import { Ledger } from './ledger.ts';
import { lockDataDir } from './lock.ts';
import { Log, type LogDependencies } from './log.ts';
import { openManifest, writeManifest, type Manifest } from './manifest.ts';
import { SpoolReader } from './reader.ts';
import { storedSize, type NewRecord } from './record.ts';

export interface SpoolSettings {
  spool: Config['spool'];
  /** Every reader, by a name that is stable across restarts. */
  readers: readonly { name: string; bestEffort: boolean }[];
  /** How many tenants share the space. */
  tenants: number;
}

const MAX_SEGMENT_BYTES = 8 * 1024 * 1024;
const SYNC_INTERVAL_MS = 1000;
const RETRY_AFTER_SEC = 5;
/** Above this part of the space, only tenants within their fair share are admitted. */
const SHARED_PART = 0.8;

/** A checksummed, append-only log per DataID. Only the main thread appends and deletes. */
export class Spool {
  readonly dataDir: string;
  /** Shared by the main thread's readers, each of which uses what it reads before it awaits anything. */
  readonly reader = new SpoolReader();
  readonly #logs = new Map<number, Log>();
  readonly events = new EventEmitter<{ append: [Log]; close: [Log] }>();
  readonly #dependencies: LogDependencies;
  readonly #unlock: () => void;
  readonly #syncTimer: NodeJS.Timeout;
  #manifest: Manifest;
  #settings!: SpoolSettings;
  #bytes = 0;
  /** The most that the disk lets the spool take, as of the last second. */
  #diskBytes = Infinity;
  #nextTrimMs = 0;
  #syncing: Promise<void> | undefined;

  /** Call `configure` before anything else. */
  constructor(dataDir: string, { logger, registry }: { logger: Logger; registry: Registry }) {
    this.dataDir = dataDir;
    mkdirSync(spoolDirOf(dataDir), { recursive: true, mode: 0o700 });
    this.#unlock = lockDataDir(dataDir);
    this.#manifest = openManifest(dataDir);
    const onResize = (bytes: number): void => void (this.#bytes += bytes);
    this.#dependencies = { reader: this.reader, ledger: new Ledger(registry), logger, onResize };
    for (const dataid of listDataIds(dataDir)) this.logOf(dataid);
    this.#measureDisk();
    this.#syncTimer = setInterval(() => {
      this.#measureDisk();
      void this.#sync();
    }, SYNC_INTERVAL_MS).unref();
    this.#registerGauges(registry);
  }

  get id(): string {
    return this.#manifest.id;
  }

  get logs(): Iterable<Log> {
    return this.#logs.values();
  }

  /** Added up over all readers and DataIDs. */
  get queuedSamples(): number {
    const queued = [...this.logs].flatMap((log) => this.#manifest.readers.map((reader) => log.queuedSamples(reader)));
    return queued.reduce((sum, samples) => sum + samples, 0);
  }

  /** A new reader starts at the end of each log; a removed one's backlog is counted as dropped. */
  configure(settings: SpoolSettings): void {
    const before = this.#manifest.readers;
    const readers = settings.readers.map(({ name }) => name);
    const added = readers.filter((reader) => !before.includes(reader));
    const removed = before.filter((reader) => !readers.includes(reader));
    if (added.length + removed.length > 0) {
      for (const log of this.logs) for (const reader of added) log.addReader(reader);
      const manifest = { ...this.#manifest, readers };
      writeManifest(this.dataDir, manifest);
      this.#manifest = manifest;
      for (const log of this.logs) for (const reader of removed) log.removeReader(reader);
    }
    this.#settings = settings;
  }

  logOf(dataid: number): Log {
    return this.#logs.getOrInsertComputed(
      dataid,
      () => new Log(dataid, logDirOf(this.dataDir, dataid), this.#manifest.readers, this.#dependencies),
    );
  }

  /** Once this returns the record survives the process. Throws a `RequestError` if it was not kept. */
  append(dataid: number, record: NewRecord): void {
    let log: Log;
    try {
      log = this.logOf(dataid);
      this.#makeRoom(log, storedSize(record.payload.length));
      // A segment outlives the records read from it, so all logs' last segments must be a small part of the space.
      log.append(record, Math.min(MAX_SEGMENT_BYTES, this.#maxBytes / (8 * this.#logs.size)));
    } catch (error) {
      throw error instanceof RequestError ? error : this.#onWriteError(error);
    }
    this.events.emit('append', log);
  }

  /** Resolves once a DataID's appends are as safe as `spool.sync` promises. */
  async settled(dataid: number): Promise<void> {
    if (this.#settings.spool.sync !== 'always') return;
    await this.logOf(dataid)
      .syncRecords()
      .catch((error: unknown) => Promise.reject(this.#onWriteError(error)));
  }

  purge(dataid: number): void {
    this.#logs.get(dataid)?.purge();
  }

  /** Deletes a DataID's records if every reader has passed them all, and says whether none is left. */
  empty(dataid: number): boolean {
    const log = this.#logs.get(dataid);
    log?.trim();
    return (log?.bytes ?? 0) === 0;
  }

  /** Forgets an empty log until it is next used, and says whether it could. Its files stay, to keep its end. */
  closeLog(dataid: number): boolean {
    const log = this.#logs.get(dataid);
    if (log === undefined) return true;
    if (!log.isAtRest) return false;
    log.close();
    this.#logs.delete(dataid);
    this.events.emit('close', log);
    return true;
  }

  #measureDisk(): void {
    this.#diskBytes = Math.max(0, this.#bytes + spareDiskBytes(this.dataDir));
  }

  get #maxBytes(): number {
    return Math.min(this.#settings.spool.max_bytes, this.#diskBytes);
  }

  #makeRoom(log: Log, size: number): void {
    const { spool, readers, tenants } = this.#settings;
    const mayLose = (name: string): boolean => readers.some((reader) => reader.name === name && reader.bestEffort);
    if (size > spool.max_bytes) {
      throw tooLarge(`the request is larger than the whole spool (spool.max_bytes is ${spool.max_bytes})`);
    }
    const maxBytes = this.#maxBytes;
    for (;;) {
      const withRecord = this.#bytes + size;
      const isWithinShare = log.bytes === 0 || log.bytes + size <= maxBytes / Math.max(tenants, 1);
      if (withRecord <= maxBytes * (isWithinShare ? 1 : SHARED_PART)) return;
      const largestFirst = [...this.logs].sort((left, right) => right.bytes - left.bytes);
      if (!largestFirst.some((candidate) => candidate.evictOldest(mayLose))) {
        const message =
          maxBytes < spool.max_bytes
            ? 'the disk under data_dir is nearly full'
            : `the spool is full (spool.max_bytes is ${spool.max_bytes}), as a reader is behind`;
        throw new RequestError(429, message, { reason: 'spool_full', retryAfterSec: RETRY_AFTER_SEC });
      }
    }
  }

  /** Frees what every reader has passed, since a full disk would otherwise stay full of it. */
  #onWriteError(error: unknown): RequestError {
    const { code, message } = error as NodeJS.ErrnoException;
    const nowMs = performance.now();
    if (nowMs >= this.#nextTrimMs) {
      this.#nextTrimMs = nowMs + RETRY_AFTER_SEC * 1000;
      this.#dependencies.logger.error({ cause: message }, 'the spool cannot be written; senders get 503');
      for (const log of this.logs) log.trim();
    }
    return new RequestError(503, `the spool cannot be written: ${code ?? message}`, {
      reason: 'spool_error',
      retryAfterSec: RETRY_AFTER_SEC,
    });
  }

  #sync(): Promise<void> {
    const syncLog = (log: Log): Promise<void> =>
      log.sync().catch((err: unknown) => this.#dependencies.logger.error({ err }, 'could not sync the spool'));
    this.#syncing ??= Promise.all([...this.logs].map(syncLog)).then(() => (this.#syncing = undefined));
    return this.#syncing;
  }

  async close(): Promise<void> {
    clearInterval(this.#syncTimer);
    await this.#syncing;
    await this.#sync();
    for (const log of this.logs) log.close();
    this.#unlock();
  }

  #registerGauges(registry: Registry): void {
    const gauge = (name: string, help: string, collect: (gauge: Gauge) => void, labelNames: string[] = []): void => {
      const made: Gauge = new Gauge({ name, help, labelNames, registers: [registry], collect: () => collect(made) });
    };
    gauge('metricmeta_spool_bytes', 'Disk space that the spool takes.', (bytes) => bytes.set(this.#bytes));
    gauge('metricmeta_spool_max_bytes', 'spool.max_bytes, or less if the disk is smaller.', (max) =>
      max.set(this.#maxBytes),
    );
    const setQueued = (queued: Gauge): void => {
      queued.reset();
      for (const log of this.logs) {
        for (const reader of this.#manifest.readers)
          queued.set({ reader, dataid: log.dataid }, log.queuedSamples(reader));
      }
    };
    gauge('metricmeta_queued_samples', 'Samples that wait for the reader.', setQueued, ['reader', 'dataid']);
  }
}
