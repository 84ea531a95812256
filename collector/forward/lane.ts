import type { Log } from '../spool/log.ts';
import type { SpoolReader } from '../spool/reader.ts';
import type { SpoolRecord } from '../spool/record.ts';
import { release } from '../wire/bytes.ts';
import type { Backend } from './backend.ts';
import { Shipment } from './shipment.ts';
import type { Turns } from './turns.ts';

/** A stopping collector has seconds, not minutes, to find that its backend is back. */
const DRAINING_BACKOFF_MS = 500;

/** Forwards one DataID's log to one backend, one request at a time, which keeps each series in order. */
export class Lane {
  readonly #backend: Backend;
  readonly #log: Log;
  readonly #reader: SpoolReader;
  readonly #heldBytes: Turns;
  /** Records before this may have been sent by an earlier process, so they go apart from newer ones. */
  readonly #uncertainUntil: number;
  #shipment: Shipment | undefined;
  /** The shipment's one record, if it is too large to read again for each request. */
  #heldRecords: SpoolRecord[] | undefined;
  /** This lane's part of `#heldBytes`, and the part that it must wait for before it reads again. */
  #takenBytes = 0;
  #wantedBytes = 0;
  #running: Promise<void> | undefined;
  #nap: { isFilling: boolean; end: () => void } | undefined;
  #failures = 0;
  #state: 'open' | 'draining' | 'closed' = 'open';

  constructor(backend: Backend, log: Log, reader: SpoolReader, heldBytes: Turns) {
    this.#backend = backend;
    this.#log = log;
    this.#reader = reader;
    this.#heldBytes = heldBytes;
    this.#uncertainUntil = log.attemptedUntil(backend.name);
  }

  /** Call after each append. */
  wake(): void {
    if (this.#running === undefined) this.#running = this.#run();
    else if (this.#nap?.isFilling && this.#isRequestFull) this.#nap.end();
  }

  /** Stops waiting to retry, as after a change of config. */
  retryNow(): void {
    this.#failures = 0;
    this.#nap?.end();
  }

  /** Resolves once the log is forwarded, or the lane closed. */
  async drain(): Promise<void> {
    this.#state = 'draining';
    this.retryNow();
    await this.#running;
  }

  close(): void {
    this.#state = 'closed';
    this.#nap?.end();
  }

  get #isRequestFull(): boolean {
    return this.#log.queuedSamples(this.#backend.name) >= this.#backend.config.max_samples_per_send;
  }

  get #hasWork(): boolean {
    return this.#state !== 'closed' && this.#log.positionOf(this.#backend.name).sequence < this.#log.end.sequence;
  }

  async #run(): Promise<void> {
    // Never at once: the sender whose append woke this lane is still waiting for its answer.
    await this.#sleep(this.#isRequestFull ? 0 : this.#backend.config.batch_wait, true);
    while (this.#hasWork) {
      const retryMs = await this.#backend.inTurn(() => this.#step(), this.#failures > 0);
      if (this.#wantedBytes > 0) {
        await this.#heldBytes.take(this.#wantedBytes);
        [this.#takenBytes, this.#wantedBytes] = [this.#wantedBytes, 0];
      } else if (retryMs > 0) {
        this.#letGo();
        await this.#sleep(retryMs, false);
      } else if (this.#hasWork && this.#shipment === undefined && this.#state === 'open' && !this.#isRequestFull) {
        await this.#sleep(this.#backend.config.batch_wait, true);
      }
    }
    this.#letGo();
    this.#running = undefined;
  }

  #sleep(ms: number, isFilling: boolean): Promise<void> {
    return new Promise((resolve) => {
      const end = (): void => {
        clearTimeout(timer);
        this.#nap = undefined;
        setImmediate(resolve);
      };
      const timer = setTimeout(end, this.#state === 'closed' ? 0 : ms);
      this.#nap = { isFilling, end };
    });
  }

  /** Sends one request, and returns how long to wait before the next. */
  async #step(): Promise<number> {
    try {
      const records = this.#hasWork ? this.#readShipment() : [];
      const shipment = this.#shipment;
      if (shipment === undefined || records.length === 0 || !this.#hold(records)) return 0;
      const retryMs = shipment.isDone ? 0 : await this.#send(shipment, records);
      if (shipment.isDone) this.#commit(shipment);
      return retryMs;
    } catch (error) {
      this.#backend.warn(this.#log.dataid, 'could not read the spool; retrying', (error as Error).message);
      return this.#backoffMs();
    }
  }

  async #send(shipment: Shipment, records: SpoolRecord[]): Promise<number> {
    const log = this.#log;
    const { name, encoder, config } = this.#backend;
    const request = shipment.nextRequest(records, encoder, config.max_samples_per_send);
    log.markAttempt(name, Math.max(shipment.to.sequence, this.#uncertainUntil));
    const verdict = await this.#backend.send(log.dataid, request);
    if (this.#state === 'closed') return 0;

    shipment.report(verdict);
    if (verdict.kind === 'retry') {
      if (!shipment.mayHaveArrived) log.markAttempt(name, this.#uncertainUntil);
      return Math.max(this.#backoffMs(), verdict.retryAfterMs);
    }
    this.#failures = 0;
    return 0;
  }

  #commit({ from, to, outcome }: Shipment): void {
    const { name } = this.#backend;
    if (this.#log.positionOf(name).sequence === from.sequence) this.#log.advance(name, to, outcome);
    this.#shipment = undefined;
    this.#letGo();
  }

  /** Keeps a large record for the shipment's next requests. False if the lane must wait for the memory. */
  #hold(records: SpoolRecord[]): boolean {
    if (!this.#reader.isLasting(records[0]!)) return true;
    const bytes = records[0]!.payload.length;
    this.#heldRecords = records;
    if (this.#takenBytes === 0 && this.#heldBytes.tryTake(bytes)) this.#takenBytes = bytes;
    if (this.#takenBytes > 0) return true;
    this.#letGo();
    this.#wantedBytes = bytes;
    return false;
  }

  #letGo(): void {
    if (this.#heldRecords !== undefined) release(this.#heldRecords[0]!.payload);
    this.#heldRecords = undefined;
    this.#heldBytes.give(this.#takenBytes);
    this.#takenBytes = 0;
  }

  #backoffMs(): number {
    const { min_backoff, max_backoff } = this.#backend.config;
    const longestMs = this.#state === 'draining' ? DRAINING_BACKOFF_MS : max_backoff;
    // Jittered, so that tenants do not all return at once.
    return Math.min(min_backoff * 2 ** this.#failures++ * (1 + Math.random() / 2), longestMs);
  }

  /** The records of the current shipment, or of a new one. None if what was next is damaged, and now passed over. */
  #readShipment(): SpoolRecord[] {
    const log = this.#log;
    const { name, config } = this.#backend;
    const from = log.positionOf(name);
    // The spool may have taken the records away meanwhile, to make room or to purge.
    if (this.#shipment?.from.sequence === from.sequence) {
      const { to } = this.#shipment;
      const records = this.#heldRecords ?? this.#read(to.sequence, Infinity);
      if (records.length === to.sequence - from.sequence) return records;
    }

    this.#shipment = undefined;
    this.#letGo();
    const isUncertain = from.sequence < this.#uncertainUntil;
    let records = isUncertain
      ? this.#read(Math.min(this.#uncertainUntil, log.end.sequence), config.max_samples_per_send)
      : [];
    if (records.length === 0) records = this.#read(log.end.sequence, config.max_samples_per_send);
    const intactFrom = records[0]?.at ?? log.end;
    if (intactFrom.sequence > from.sequence) {
      this.#backend.warn(
        log.dataid,
        'passing over damaged spool records',
        `${intactFrom.samples - from.samples} samples are lost`,
      );
      log.advance(name, intactFrom, { dropReason: 'corrupt' });
      return [];
    }
    this.#shipment = new Shipment(records, isUncertain);
    return records;
  }

  #read(until: number, maxSamples: number): SpoolRecord[] {
    const from = this.#log.positionOf(this.#backend.name);
    return this.#reader.read(this.#log.dir, { from, until, maxSamples });
  }
}
