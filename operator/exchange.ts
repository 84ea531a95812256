import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';

/** Sends one request, with `body` as JSON, and waits for the head of its answer. */
export async function exchange(url: string, options: RequestOptions, body?: object): Promise<IncomingMessage> {
  options.signal?.throwIfAborted();
  const request = (url.startsWith('http:') ? http : https).request(url, options);
  // Once the answer has begun, an error shows on the response too.
  request.on('error', () => {}).end(body && JSON.stringify(body));
  return ((await once(request, 'response')) as [IncomingMessage])[0];
}
