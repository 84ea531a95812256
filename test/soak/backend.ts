import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { freePort } from '../support/process.ts';
import { decodeWrite } from '../support/remote-write.ts';

export const TENANT_HEADER = 'x-dataid';

/** A remote-write backend that keeps nothing, and decodes only what is asked for, since a long run sends millions. */
export class Backend {
  /**
   * Given `{ dataid, samples() }`, may return `{ status, headers }` to refuse, `'hang'` or `'reset'` to store and give
   * no answer, or a promise.
   */
  answer: (request) => unknown = () => undefined;
  readonly #onStored: (request) => void;
  readonly #server = createServer((incoming, response) => void this.#handle(incoming, response));
  #port = 0;

  constructor(onStored: (request) => void) {
    this.#onStored = onStored;
  }

  get url() {
    return `http://127.0.0.1:${this.#port}/`;
  }

  async up() {
    this.#port ||= await freePort();
    await once(this.#server.listen(this.#port, '127.0.0.1').unref(), 'listening');
  }

  down() {
    this.#server.close().closeAllConnections();
  }

  async #handle(incoming, response) {
    const body = await buffer(incoming).catch(() => undefined);
    if (body === undefined) return;
    let samples;
    const dataid = Number(incoming.headers[TENANT_HEADER]);
    const request = { dataid, samples: () => (samples ??= decodeWrite(body).samples) };
    const answer = await this.answer(request);
    if (answer?.status === undefined) this.#onStored(request);
    if (answer === 'reset') incoming.socket.resetAndDestroy();
    else if (answer !== 'hang') response.writeHead(answer?.status ?? 204, answer?.headers).end();
  }
}
