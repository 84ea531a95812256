import type { ExportTarget } from '../../../contract/rollup.ts';
import { Loop } from '../../db/loop.ts';
import type { Call } from '../engine-thread.ts';
import type { Report } from '../report.ts';
import type { OutboxKey } from '../store/outbox.ts';

/** Hands one letter to a target. Gives a reason if it will never be taken, and throws if it may be later. */
export type Deliver = (dataid: number, payload: string) => Promise<string | undefined>;

const RETRY_MS = 2000;
/** A round wakes the courier; this only finds what another collector left behind. */
const IDLE_MS = 10_000;

/** Delivers one target's letters from the outbox, at least once, and for each DataID in order. */
export class Courier {
  deliver: Deliver;
  readonly loop: Loop;
  readonly #target: ExportTarget;
  readonly #call: Call;
  readonly #report: Report;
  /** These wait, so that they hold up no others. */
  readonly #retryAtMs = new Map<number, number>();

  constructor(target: ExportTarget, deliver: Deliver, call: Call, report: Report) {
    this.deliver = deliver;
    this.#target = target;
    this.#call = call;
    this.#report = report;
    const pauseMs = (): number => (this.#retryAtMs.size > 0 ? RETRY_MS : IDLE_MS);
    this.loop = new Loop(
      async () => ((await this.step()) ? 0 : pauseMs()),
      ({ message }) => report.fail(`export ${target}`, message),
    );
  }

  /** Says whether there was anything to deliver. */
  async step(): Promise<boolean> {
    const task = `export ${this.#target}` as const;
    for (const [dataid, atMs] of this.#retryAtMs) if (atMs <= performance.now()) this.#retryAtMs.delete(dataid);
    const letters = await this.#call('takeLetters', this.#target, [...this.#retryAtMs.keys()]);
    const settled: OutboxKey[] = [];
    for (const { dataid, payload, ...key } of letters) {
      if (this.#retryAtMs.has(dataid)) continue;
      try {
        const refusal = await this.deliver(dataid, payload);
        if (refusal !== undefined) this.#report.fail(task, refusal);
        this.#report.letters.inc({ outcome: refusal === undefined ? 'sent' : 'refused' });
        settled.push(key);
      } catch (error) {
        this.#report.fail(task, (error as Error).message);
        this.#retryAtMs.set(dataid, performance.now() + RETRY_MS);
      }
    }
    await this.#call('settleLetters', this.#target, settled);
    if (this.#retryAtMs.size === 0) this.#report.succeed(task);
    return letters.length > 0;
  }
}
