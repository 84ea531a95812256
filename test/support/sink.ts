import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { WrittenHeader } from '../../collector/wire/remote-write.ts';
import { eventually } from './eventually.ts';
import { freePort } from './process.ts';
import { decodeWrite } from './remote-write.ts';

/** A remote-write backend, of both versions, that keeps what it accepts. */
export class Sink {
  /** Every request, accepted or not: `{ version, headers, body, samples, metadata, atMs, status }`. */
  readonly requests = [];
  /** What accepted requests held, but for `metricmeta_info`, which is in `info`. See `decodeWrite`. */
  readonly samples = [];
  readonly info = [];
  readonly metadata = [];
  /** May return `{ status, headers, body }` in place of success, `'hang'` to keep it and never answer, or a promise. */
  respond: (request) => unknown = () => undefined;
  port = 0;
  #server;
  #isSecure = false;
  #fault: unknown;

  static async start({ tls } = {}) {
    const sink = new Sink();
    const handle = (request, response) => void sink.#handle(request, response).catch((error) => (sink.#fault = error));
    sink.#isSecure = tls !== undefined;
    sink.#server = tls ? createSecureServer(tls, handle) : createServer(handle);
    sink.#server.unref();
    sink.port = await freePort();
    await sink.up();
    return sink;
  }

  get url() {
    return `${this.#isSecure ? 'https' : 'http'}://127.0.0.1:${this.port}/api/v1/write`;
  }

  /** An entry of `remote_write` that keeps tests quick. */
  backend(settings = {}) {
    return { url: this.url, batch_wait: '10ms', min_backoff: '20ms', max_backoff: '200ms', ...settings };
  }

  async up() {
    await once(this.#server.listen(this.port, '127.0.0.1'), 'listening');
  }

  async down() {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    await closed;
  }

  /** Waits for at least `count` samples that `which` picks, a name or a predicate, and returns all that it does. */
  received(count: number, which: string | ((sample) => boolean) = () => true, timeoutMs?: number) {
    const isWanted = typeof which === 'string' ? (sample) => sample.name === which : which;
    return eventually(() => {
      assert.ifError(this.#fault);
      const wanted = this.samples.filter(isWanted);
      assert.ok(wanted.length >= count, `${wanted.length} of ${count} samples have arrived`);
      return wanted;
    }, timeoutMs);
  }

  async #handle(incoming, response) {
    const body = await buffer(incoming).catch(() => undefined);
    if (body === undefined) return;
    const { headers } = incoming;
    const version = headers['content-type'].includes('v2') ? 2 : 1;
    const request = { version, headers, body, ...decodeWrite(body, version), atMs: performance.now(), status: 0 };
    this.requests.push(request);

    const histograms = request.samples.filter((sample) => sample.histogram).length;
    const written = {
      [WrittenHeader.Samples]: request.samples.length - histograms,
      [WrittenHeader.Histograms]: histograms,
    };
    const answer = (await this.respond(request)) ?? { status: 204, headers: version === 2 ? written : {} };
    request.status = answer.status;
    if (answer === 'hang' || (answer.status < 300 && !answer.discard)) {
      for (const sample of request.samples) (sample.name === 'metricmeta_info' ? this.info : this.samples).push(sample);
      for (const item of request.metadata) this.metadata.push(item);
    }
    if (answer !== 'hang') response.writeHead(answer.status, answer.headers).end(answer.body);
  }
}
