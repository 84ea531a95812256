import type { Socket } from 'node:net';
import { malformed, RequestError } from '../../wire/request-error.ts';
import { addressOf } from '../credentials.ts';
import type { Gateway } from '../gateway.ts';
import type { Calls } from './calls.ts';
import { Frames } from './frames.ts';
import { RECONNECT_NOTICE } from './packet.ts';

/** After our side has closed, how long the sender has to close its own. One-way calls on their way still count. */
const LINGER_MS = 1000;

/** One sender's connection. Calls may follow each other without waiting, and are answered as each is spooled. */
export class Connection {
  readonly #socket: Socket;
  readonly #calls: Calls;
  readonly #gateway: Gateway;
  readonly #address: string;
  readonly #frames: Frames;
  /** Runs while a frame is half sent. */
  #frameTimer: NodeJS.Timeout | undefined;
  #frameStartedMs = 0;
  #unanswered = 0;
  #isEnding = false;
  /** Set once it is no longer known where frames start. */
  #isBroken = false;

  constructor(socket: Socket, calls: Calls, gateway: Gateway) {
    this.#socket = socket;
    this.#calls = calls;
    this.#gateway = gateway;
    this.#address = addressOf(socket);
    this.#frames = new Frames(gateway.inflight, this.#address);
    socket.on('data', (chunk: Buffer) => this.#onData(chunk));
    socket.on('drain', () => socket.resume());
    for (const event of ['end', 'close']) socket.on(event, () => this.#onHangUp());
  }

  /** Tells the sender to connect again, and closes once its calls are answered. */
  finish(): void {
    this.#write(RECONNECT_NOTICE);
    this.#endWhenIdle();
  }

  #onData(chunk: Buffer): void {
    if (this.#isBroken) return;
    if (!this.#frames.isMidFrame) this.#frameStartedMs = performance.now();
    try {
      this.#frames.push(chunk, this.#onFrame);
    } catch (error) {
      return this.#break(error);
    }
    if (!this.#frames.isMidFrame || this.#frameTimer !== undefined) return;
    const timeoutMs = this.#gateway.limits().body_timeout;
    this.#frameStartedMs = performance.now();
    this.#frameTimer = setTimeout(
      () => this.#break(new RequestError(408, `the frame took over ${timeoutMs} ms to arrive (limits.body_timeout)`)),
      timeoutMs,
    );
  }

  readonly #onFrame = (frame: Buffer): void => {
    clearTimeout(this.#frameTimer);
    this.#frameTimer = undefined;
    this.#unanswered++;
    void this.#calls.run(frame, this.#address).then(this.#onAnswer);
  };

  readonly #onAnswer = (answer: Buffer | undefined): void => {
    this.#unanswered--;
    this.#write(answer);
    if (this.#isEnding) this.#endWhenIdle();
  };

  #onHangUp(): void {
    if (this.#frames.isMidFrame) this.#break(malformed('the connection closed before the frame ended'));
    else this.#endWhenIdle();
  }

  #break(error: unknown): void {
    this.#isBroken = true;
    clearTimeout(this.#frameTimer);
    this.#write(this.#calls.refuse(this.#frames.release(), error, this.#frameStartedMs));
    this.#endWhenIdle();
  }

  #write(answer: Buffer | undefined): void {
    const socket = this.#socket;
    // A sender that does not read its answers is not read from either, so that they cannot pile up.
    if (answer !== undefined && socket.writable && !socket.write(answer)) socket.pause();
  }

  #endWhenIdle(): void {
    const socket = this.#socket;
    this.#isEnding = true;
    if (this.#unanswered > 0 || this.#frames.isMidFrame || !socket.writable) return;
    socket.end().resume();
    setTimeout(() => socket.destroy(), LINGER_MS).unref();
  }
}
