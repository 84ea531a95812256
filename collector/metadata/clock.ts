export interface Clock {
  /** Never goes back; only differences mean anything. */
  nowMs(): number;
  /** Milliseconds since the epoch. */
  wallMs(): number;
  /** Calls `action` once, after `delayMs`, and returns a function that cancels it. */
  after(delayMs: number, action: () => void): () => void;
}

/** Node runs a timer that is any longer at once. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  nowMs: () => performance.now(),
  wallMs: () => Date.now(),
  after(delayMs, action) {
    const timer = setTimeout(action, Math.min(Math.max(Math.ceil(delayMs), 0), MAX_DELAY_MS));
    return () => clearTimeout(timer);
  },
};

/** Resolves after `delayMs`, or as soon as `signal` aborts. */
export function sleep(clock: Clock, delayMs: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const cancel = clock.after(delayMs, finish);
    signal.addEventListener('abort', finish);
    function finish(): void {
      cancel();
      signal.removeEventListener('abort', finish);
      resolve();
    }
  });
}

/** A timer with at most one call outstanding. */
export class Alarm {
  readonly #clock: Clock;
  readonly #action: () => void;
  #cancel: (() => void) | undefined;
  #delayMs = Infinity;

  constructor(clock: Clock, action: () => void) {
    this.#clock = clock;
    this.#action = action;
  }

  /** Does nothing if the alarm has been set already, unless that was with a longer delay. */
  set(delayMs: number): void {
    if (delayMs >= this.#delayMs) return;
    this.clear();
    this.#delayMs = delayMs;
    this.#cancel = this.#clock.after(delayMs, () => {
      this.clear();
      this.#action();
    });
  }

  clear(): void {
    this.#cancel?.();
    this.#cancel = undefined;
    this.#delayMs = Infinity;
  }
}
