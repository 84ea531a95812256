const MIN_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 5000;

/** Runs `step` over and over, one at a time. A step gives the pause before the next; a failure backs off. */
export class Loop {
  readonly #step: () => Promise<number>;
  readonly #onError: (error: Error) => void;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #woken = false;
  #backoffMs = 0;
  #stopped = false;

  constructor(step: () => Promise<number>, onError: (error: Error) => void) {
    this.#step = step;
    this.#onError = onError;
    this.#schedule(0);
  }

  /** Cuts the pause short, unless the last step failed. */
  wake(): void {
    if (this.#running !== undefined) this.#woken = true;
    else if (this.#backoffMs === 0) this.#schedule(0);
  }

  /** Settles when the step in progress, if any, is over. */
  async idle(): Promise<void> {
    await this.#running;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }

  #schedule(pauseMs: number): void {
    clearTimeout(this.#timer);
    if (this.#stopped) return;
    this.#timer = setTimeout(() => {
      this.#running = this.#run();
    }, pauseMs);
  }

  async #run(): Promise<void> {
    let pauseMs: number;
    try {
      pauseMs = await this.#step();
      if (this.#woken) pauseMs = 0;
      this.#backoffMs = 0;
    } catch (error) {
      if (!this.#stopped) this.#onError(error as Error);
      pauseMs = this.#backoffMs = Math.min(this.#backoffMs * 2 || MIN_BACKOFF_MS, MAX_BACKOFF_MS);
    }
    this.#running = undefined;
    this.#woken = false;
    this.#schedule(pauseMs);
  }
}
