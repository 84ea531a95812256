import type { CatalogEntry, CatalogFilter, CatalogSummary, CatalogVersion, Conflict } from '../../contract/catalog.ts';
import { ApiClient, type Connection } from '../api-client.ts';

const PAGE_SIZE = 1000;

/** Reads the catalog of the token's DataID, following pages. */
export class CatalogClient {
  readonly #api: ApiClient;

  constructor(connection: Connection) {
    this.#api = new ApiClient(connection);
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
    return this.#api.request<CatalogSummary>('catalog/summary', 'dataid');
  }

  async *#pages<Item>(route: string, field: string, query: Record<string, string | number>): AsyncGenerator<Item[]> {
    for (let cursor: string | undefined; ;) {
      const page = await this.#api.request<Record<string, unknown>>(`catalog${route}`, field, {
        query: { ...query, cursor },
      });
      yield page[field] as Item[];
      if (typeof page.next_cursor !== 'string') return;
      cursor = page.next_cursor;
    }
  }
}
