import { readFileSync } from 'node:fs';
import type { CatalogEntry, CatalogFilter, CatalogSummary, CatalogVersion, Conflict } from '../../contract/catalog.ts';

const PAGE_SIZE = 1000;
const TIMEOUT_MS = 30_000;
const TOKEN_ADVICE = "pass a tenant's token with --token-file or in METRICMETA_TOKEN";

export interface Connection {
  url: string;
  tokenFile?: string;
}

function readToken(file: string | undefined): string {
  const token = (file === undefined ? (process.env.METRICMETA_TOKEN ?? '') : readFileSync(file, 'utf8')).trim();
  // Checked here, since fetch would put the token in its error.
  if (/[^ -~]/.test(token) || (file !== undefined && token === '')) {
    throw new Error(`${file ?? 'METRICMETA_TOKEN'} must hold one token, as one line of UTF-8 text`);
  }
  return token;
}

/** Reads the catalog of the token's DataID, following pages. */
export class CatalogClient {
  readonly #url: string;
  readonly #headers: Record<string, string>;

  constructor({ url, tokenFile }: Connection) {
    const token = readToken(tokenFile);
    this.#url = url;
    this.#headers = token === '' ? {} : { authorization: `Bearer ${token}` };
  }

  entryPages(filter: CatalogFilter, pageSize = PAGE_SIZE): AsyncGenerator<CatalogEntry[]> {
    return this.#pages('', 'entries', { ...filter, limit: Math.min(pageSize, PAGE_SIZE) });
  }

  async entries(filter: CatalogFilter, limit = Infinity): Promise<CatalogEntry[]> {
    const entries: CatalogEntry[] = [];
    for await (const page of this.entryPages(filter, limit)) if (entries.push(...page) >= limit) break;
    return entries.slice(0, limit);
  }

  async versions(filter: CatalogFilter): Promise<CatalogVersion[]> {
    return (await Array.fromAsync(this.#pages<CatalogVersion>('/history', 'versions', filter))).flat();
  }

  async conflicts(filter: Pick<CatalogFilter, 'metric'> = {}): Promise<Conflict[]> {
    return (await Array.fromAsync(this.#pages<Conflict>('/conflicts', 'conflicts', filter))).flat();
  }

  async summary(): Promise<CatalogSummary> {
    return (await this.#get('/api/v1/catalog/summary')) as CatalogSummary;
  }

  async *#pages<Item>(route: string, field: string, query: Record<string, string | number>): AsyncGenerator<Item[]> {
    const parameters = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) if (value !== undefined) parameters.set(name, String(value));
    for (;;) {
      const page = await this.#get(`/api/v1/catalog${route}?${parameters.toString()}`);
      if (!Array.isArray(page[field])) throw new Error(`${this.#url} has no catalog; use a collector's http port`);
      yield page[field] as Item[];
      if (typeof page.next_cursor !== 'string') return;
      parameters.set('cursor', page.next_cursor);
    }
  }

  async #get(path: string): Promise<Record<string, unknown>> {
    const request = fetch(this.#url + path, { headers: this.#headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const response = await request.catch((error: Error) => {
      const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
      throw new Error(`cannot reach ${this.#url} (${message || code}); name a collector with --url or METRICMETA_URL`);
    });
    const body = ((await response.json().catch(() => undefined)) ?? {}) as Record<string, unknown>;
    if (response.ok || response.status === 404) return body;
    const reason = typeof body.message === 'string' ? body.message : response.statusText;
    throw new Error(`${this.#url} answered ${response.status}: ${response.status === 401 ? TOKEN_ADVICE : reason}`);
  }
}
