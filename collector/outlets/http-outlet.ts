import { Agent, request } from 'undici';
import type { ExportBatch } from '../metadata/batch.ts';
import { OutletError, type Outlet } from '../metadata/exporter.ts';

/** Posts each batch as a JSON array. Only a 2xx confirms it; a redirect is not followed. */
export class HttpOutlet implements Outlet {
  readonly isRemote = true;
  readonly url: string;
  readonly #agent = new Agent();

  constructor(url: string) {
    this.url = url;
  }

  async send(batch: ExportBatch, signal: AbortSignal): Promise<void> {
    const { statusCode, headers, body } = await request(this.url, {
      method: 'POST',
      headers: { 'content-type': 'application/json', 'user-agent': 'metricmeta' },
      body: batch.json,
      dispatcher: this.#agent,
      signal,
    });
    // The status is the whole answer. The body is read only so that the connection can be used again.
    await body.dump().catch(() => {});
    if (statusCode >= 200 && statusCode < 300) return;
    throw new OutletError(`the endpoint answered ${statusCode}`, Number(headers['retry-after']) * 1000 || 0);
  }

  close(): Promise<void> {
    return this.#agent.destroy();
  }
}
