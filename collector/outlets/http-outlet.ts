import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';
import { USER_AGENT } from '../../contract/release.ts';
import type { ExportBatch } from '../metadata/batch.ts';
import { OutletError, type Outlet } from '../metadata/exporter.ts';
import { transportFor } from '../outbound/transport.ts';

/** Posts each batch as a JSON array. Only a 2xx confirms it; a redirect is not followed. */
export class HttpOutlet implements Outlet {
  readonly isRemote = true;
  readonly #url: URL;

  constructor(url: string) {
    this.#url = new URL(url);
  }

  async send(batch: ExportBatch, signal: AbortSignal): Promise<void> {
    const url = this.#url;
    const headers = { 'content-type': 'application/json', 'user-agent': USER_AGENT };
    const request = transportFor(url).request(url, { method: 'POST', headers, signal });
    // The status is the whole answer: the body is read only to free the connection, and may break off.
    request.on('error', () => {});
    const [response] = (await once(request.end(batch.json), 'response')) as [IncomingMessage];
    await finished(response.resume()).catch(() => {});
    const status = response.statusCode!;
    if (status >= 200 && status < 300) return;
    throw new OutletError(`the endpoint answered ${status}`, Number(response.headers['retry-after']) * 1000 || 0);
  }
}
