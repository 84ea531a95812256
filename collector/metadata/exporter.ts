import type { ExportBatch } from './batch.ts';
import { Alarm, sleep, type Clock } from './clock.ts';
import type { Store } from './store.ts';

export interface Outlet {
  /** Pacing and the size of a batch's JSON protect a receiver, so they bind only an outlet that has one. */
  readonly isRemote: boolean;
  /** Resolves if the whole batch was taken. Must reject soon after `signal` aborts. */
  send(batch: ExportBatch, signal: AbortSignal): Promise<void>;
}

/** An outlet's refusal, with the pause that the receiver asked for. */
export class OutletError extends Error {
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs = 0) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

export interface RoundReport {
  durationMs: number;
  error?: unknown;
}

export interface ExporterOptions {
  store: Store;
  outlet: Outlet;
  clock: Clock;
  onRoundEnd: (report: RoundReport) => void;
}

/** How long a released version waits for others to share its batch. */
const GATHER_MS = 100;
const FIRST_RETRY_MS = 1000;
const CONTESTS_PER_SLICE = 500;

/** Ends ripe contests at each flush, and sends what is released to the outlet, one batch at a time. */
export class Exporter {
  readonly #store: Store;
  readonly #clock: Clock;
  readonly #onRoundEnd: (report: RoundReport) => void;
  readonly #flushAlarm: Alarm;
  readonly #roundAlarm: Alarm;
  #outlet: Outlet;
  #flushMs = 0;
  #isRunning = false;
  #ripening: Generator<void> | undefined;
  #round: Promise<void> | undefined;
  #cancellation = new AbortController();
  #lastBatchAtMs = -Infinity;
  /** The wait before the next round, after one that failed. */
  #backoffMs = 0;
  #failuresInARow = 0;
  #stopped: Promise<void> | undefined;

  constructor({ store, outlet, clock, onRoundEnd }: ExporterOptions) {
    this.#store = store;
    this.#outlet = outlet;
    this.#clock = clock;
    this.#onRoundEnd = onRoundEnd;
    this.#flushAlarm = new Alarm(clock, () => this.#flush());
    this.#roundAlarm = new Alarm(clock, () => this.#startRound());
    store.onQueued((queued) => this.#planRound(queued >= store.limits.batchSize ? 0 : GATHER_MS));
  }

  start(): void {
    if (this.#isRunning || this.#stopped !== undefined) return;
    this.#isRunning = true;
    this.flushSoon();
  }

  /** Cancels the batch in flight, which goes to the new outlet instead. */
  setOutlet(outlet: Outlet): void {
    this.#outlet = outlet;
    this.#cancellation.abort();
    this.#failuresInARow = this.#backoffMs = 0;
    this.#roundAlarm.clear();
    this.#planRound(0);
  }

  /** To be called when the store's limits or policies have changed. */
  reschedule(): void {
    if (this.#flushMs !== this.#store.limits.flushMs) {
      this.#backoffMs = 0;
      this.#roundAlarm.clear();
      this.flushSoon();
    }
    if (this.#store.hasSendable) this.#planRound(0);
  }

  flushSoon(): void {
    if (!this.#isRunning) return;
    this.#flushAlarm.clear();
    this.#flushAlarm.set(0);
  }

  /** Cancels the round in progress, then runs a last one that skips the debounce and has a deadline of its own. */
  stop(): Promise<void> {
    this.#stopped ??= this.#finish();
    return this.#stopped;
  }

  async #finish(): Promise<void> {
    this.#isRunning = false;
    this.#store.close();
    this.#flushAlarm.clear();
    this.#roundAlarm.clear();
    this.#cancellation.abort();
    await this.#round;
    this.#store.releaseAll();
    if (this.#store.hasSendable) await this.#runRound(1);
    this.#store.discardAll();
  }

  #flush(): void {
    this.#flushMs = this.#store.limits.flushMs;
    this.#ripening ??= this.#store.ripen();
    for (let count = 0; count < CONTESTS_PER_SLICE; count++) {
      if (this.#ripening.next().done !== true) continue;
      this.#ripening = undefined;
      this.#flushAlarm.set(this.#flushMs);
      if (this.#store.hasSendable) this.#planRound(0);
      return;
    }
    this.#flushAlarm.set(0);
  }

  #planRound(delayMs: number): void {
    if (!this.#isRunning || this.#round !== undefined) return;
    this.#roundAlarm.set(Math.max(delayMs, this.#backoffMs));
  }

  #startRound(): void {
    this.#backoffMs = 0;
    if (this.#round !== undefined || !this.#store.hasSendable) return;
    // Another round can follow at once, so there is no point in starting a batch that the deadline would cut short.
    this.#round = this.#runRound(0.5).then(() => {
      this.#round = undefined;
      if (this.#backoffMs > 0 || this.#store.hasSendable) this.#planRound(0);
    });
  }

  /** Sends batches until none is left, one fails, or `startingShare` of the time to the deadline has passed. */
  async #runRound(startingShare: number): Promise<void> {
    const clock = this.#clock;
    const outlet = this.#outlet;
    const { roundTimeoutMs, batchIntervalMs } = this.#store.limits;
    const cancellation = (this.#cancellation = new AbortController());
    const { signal } = cancellation;
    const pauseMs = (): number => (outlet.isRemote ? this.#lastBatchAtMs + batchIntervalMs - clock.nowMs() : 0);
    if (pauseMs() > 0) await sleep(clock, pauseMs(), signal);

    const startedAtMs = clock.nowMs();
    const cancelDeadline = clock.after(roundTimeoutMs, () =>
      cancellation.abort(new OutletError(`no answer within export_timeout (${roundTimeoutMs} ms)`)),
    );
    let error: unknown;
    while (!signal.aborted) {
      error = await this.#sendBatch(outlet, signal);
      if (error !== undefined || !this.#store.hasSendable) break;
      if (clock.nowMs() + Math.max(pauseMs(), 0) - startedAtMs >= startingShare * roundTimeoutMs) break;
      await sleep(clock, pauseMs(), signal);
    }
    cancelDeadline();

    const wasCancelled = signal.aborted && !(signal.reason instanceof OutletError);
    if (wasCancelled) return;
    if (error !== undefined) this.#backOff(error);
    this.#onRoundEnd({ durationMs: clock.nowMs() - startedAtMs, error });
  }

  /** Returns the error, if there is one. */
  async #sendBatch(outlet: Outlet, signal: AbortSignal): Promise<unknown> {
    const shipment = this.#store.take(outlet.isRemote);
    this.#lastBatchAtMs = this.#clock.nowMs();
    try {
      if (shipment.batch.entries.length > 0) await outlet.send(shipment.batch, signal);
    } catch (error) {
      shipment.restore();
      return signal.aborted ? signal.reason : error;
    }
    shipment.confirm();
    this.#failuresInARow = 0;
    return undefined;
  }

  /** However long the receiver asks for, the next flush interval brings another try. */
  #backOff(error: unknown): void {
    this.#store.stats.exportFailures++;
    const askedMs = error instanceof OutletError ? error.retryAfterMs : 0;
    const pauseMs = Math.max(askedMs, FIRST_RETRY_MS * 2 ** this.#failuresInARow++);
    this.#backoffMs = Math.min(pauseMs, this.#store.limits.flushMs);
  }
}
