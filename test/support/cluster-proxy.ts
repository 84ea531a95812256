import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { Agent, request } from 'undici';

/** Stands before the API server or an admin port, to see the operator's requests and to fail some of them. */
export class Proxy {
  address!: string;
  readonly requests: { method: string; url: string; body: string; response: ServerResponse }[] = [];
  /** Returns true if it has answered the request itself. */
  intercept = (_request: IncomingMessage, _response: ServerResponse): unknown => false;
  /** While set, what the server sends on open streams is lost. */
  muted = false;

  static async start(origin: string, ca?: string) {
    const proxy = new Proxy();
    const dispatcher = new Agent({ connect: { ca } });
    const server = createServer((incoming, response) => {
      proxy.#forward(origin, dispatcher, incoming, response).catch(() => response.destroy());
    });
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    proxy.address = `127.0.0.1:${server.address().port}`;
    return proxy;
  }

  /** The requests whose URL matches and whose answer has not ended. */
  open(url: RegExp) {
    return this.requests.filter((seen) => url.test(seen.url) && !seen.response.closed);
  }

  async #forward(origin: string, dispatcher: Agent, incoming: IncomingMessage, response: ServerResponse) {
    const { method, url, headers } = incoming;
    const body = await text(incoming);
    this.requests.push({ method, url, body, response });
    if (this.intercept(incoming, response)) return;
    const answer = await request(origin + url, {
      method,
      dispatcher,
      headers: { authorization: headers.authorization, 'content-type': headers['content-type'] },
      body: body || undefined,
    });
    response.writeHead(answer.statusCode).flushHeaders();
    const isLost = () => this.muted && url.includes('watch=true');
    await pipeline(
      answer.body.filter(() => !isLost()),
      response,
    );
  }
}
