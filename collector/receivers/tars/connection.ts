import type { Socket } from 'node:net';
import { malformed, RequestError } from '../../wire/request-error.ts';
import { addressOf } from '../credentials.ts';
import type { Gateway } from '../gateway.ts';
import type { Calls } from './calls.ts';
import { Frames } from './frames.ts';
import { RECONNECT_NOTICE } from './packet.ts';
import { Peer } from './peer.ts';
import type { Turns } from './turns.ts';

/** After our side has closed, how long the sender has to close its own. One-way calls on their way still count. */
const LINGER_MS = 1000;
/** With this much waiting for its turn, TCP holds the sender back. */
const MAX_WAITING_BYTES = 64 * 1024;

/**
 * One sender's connection. Calls may follow each other without waiting. They run in order, each in its sender's turn,
 * and are answered as each is spooled.
 */
export class Connection {
  readonly #socket: Socket;
  readonly #calls: Calls;
  readonly #turns: Turns;
  readonly #gateway: Gateway;
  readonly #peer: Peer;
  readonly #frames: Frames;
  /** Runs while the next frame is half sent. */
  #frameTimer: NodeJS.Timeout | undefined;
  #frameStartedMs = 0;
  #unanswered = 0;
  /** Whether the next frame is whole, and waits for its turn. */
  #isWaiting = false;
  #hasHungUp = false;
  #isEnding = false;
  /** Set once it is no longer known where frames start. */
  #isBroken = false;

  constructor(socket: Socket, calls: Calls, turns: Turns, gateway: Gateway) {
    this.#socket = socket;
    this.#calls = calls;
    this.#turns = turns;
    this.#gateway = gateway;
    this.#peer = new Peer(addressOf(socket));
    this.#frames = new Frames(gateway.inflight);
    socket.on('data', (chunk: Buffer) => this.#onData(chunk));
    socket.on('drain', () => this.#adjustFlow());
    for (const event of ['end', 'close']) socket.on(event, () => this.#onHangUp());
  }

  /** Tells the sender to connect again, and closes once its calls are answered. */
  finish(): void {
    this.#write(RECONNECT_NOTICE);
    this.#endWhenIdle();
  }

  #onData(chunk: Buffer): void {
    if (this.#isBroken) return;
    if (this.#frames.unreadBytes === 0) this.#frameStartedMs = performance.now();
    this.#frames.push(chunk);
    this.#advance();
  }

  #onHangUp(): void {
    this.#hasHungUp = true;
    this.#advance();
    this.#endWhenIdle();
  }

  /** Runs frames until one has to wait, for its turn or for its end. */
  readonly #advance = (): void => {
    const frames = this.#frames;
    try {
      while (!this.#isWaiting && frames.hasWhole()) {
        this.#stopFrameTimer();
        this.#isWaiting = true;
        this.#turns.run(this.#peer.owner, this.#runFrame);
      }
      frames.hold(this.#peer.owner);
      if (!this.#isWaiting && frames.unreadBytes > 0) this.#awaitRestOfFrame();
    } catch (error) {
      this.#break(error);
    }
    this.#adjustFlow();
  };

  readonly #runFrame = (): number => {
    this.#isWaiting = false;
    if (this.#isBroken) return 0;
    const frame = this.#frames.take();
    this.#unanswered++;
    // Not at once, since the pacer has yet to charge for this frame.
    queueMicrotask(this.#advance);
    void this.#calls.run(frame, this.#peer).then(this.#onAnswer);
    return frame.length;
  };

  readonly #onAnswer = (answer: Buffer | undefined): void => {
    this.#unanswered--;
    this.#write(answer);
    if (this.#isEnding) this.#endWhenIdle();
  };

  #awaitRestOfFrame(): void {
    if (this.#hasHungUp) throw malformed('the connection closed before the frame ended');
    if (this.#frameTimer !== undefined) return;
    const timeoutMs = this.#gateway.limits().body_timeout;
    this.#frameStartedMs = performance.now();
    this.#frameTimer = setTimeout(
      () => this.#break(new RequestError(408, `the frame took over ${timeoutMs} ms to arrive (limits.body_timeout)`)),
      timeoutMs,
    );
  }

  #stopFrameTimer(): void {
    clearTimeout(this.#frameTimer);
    this.#frameTimer = undefined;
  }

  #break(error: unknown): void {
    this.#isBroken = true;
    this.#stopFrameTimer();
    this.#write(this.#calls.refuse(this.#frames.release(), error, this.#frameStartedMs));
    this.#endWhenIdle();
  }

  #write(answer: Buffer | undefined): void {
    if (answer !== undefined && this.#socket.writable && !this.#socket.write(answer)) this.#adjustFlow();
  }

  #adjustFlow(): void {
    const socket = this.#socket;
    const isBehind = this.#isWaiting && this.#frames.unreadBytes >= MAX_WAITING_BYTES;
    // A sender that does not read its answers is not read from either, so that they cannot pile up.
    if (isBehind || socket.writableNeedDrain) socket.pause();
    else socket.resume();
  }

  #endWhenIdle(): void {
    const socket = this.#socket;
    this.#isEnding = true;
    if (this.#unanswered > 0 || this.#frames.unreadBytes > 0 || !socket.writable) return;
    socket.end().resume();
    setTimeout(() => socket.destroy(), LINGER_MS).unref();
  }
}
