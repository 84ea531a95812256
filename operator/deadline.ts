/** A signal that aborts after a time, or with its parent. Once cleared, it leaves nothing on the long-lived parent. */
export class Deadline {
  readonly #controller = new AbortController();
  readonly signal = this.#controller.signal;
  readonly #parent: AbortSignal;
  #timer: NodeJS.Timeout | undefined;

  constructor(ms: number, parent: AbortSignal) {
    this.#parent = parent;
    this.reset(ms);
    parent.addEventListener('abort', this.abort);
    if (parent.aborted) this.abort();
  }

  reset(ms: number): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#end(new Error(`no answer within ${Math.round(ms / 1000)} s`)), ms);
  }

  readonly abort = (): void => this.#end(new Error('stopped'));

  clear(): void {
    clearTimeout(this.#timer);
    this.#parent.removeEventListener('abort', this.abort);
  }

  #end(reason: Error): void {
    this.clear();
    this.#controller.abort(reason);
  }
}
