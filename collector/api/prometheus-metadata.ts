/** https://prometheus.io/docs/prometheus/latest/querying/api/#querying-metric-metadata */
import { Readable } from 'node:stream';
import type { z } from 'zod';
import { MAX_PAGE_SIZE, type metadataQuerySchema } from '../../contract/catalog.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Page } from '../catalog/store/read.ts';
import type { SearchCursor } from '../catalog/store/search.ts';
import type { Version } from '../catalog/store/versions.ts';

type Query = z.output<typeof metadataQuerySchema>;
type PageReader = (cursor?: SearchCursor) => Promise<Page<Version>>;

/** The answer's text, a page at a time. Entries come sorted by metric. */
async function* render(first: Page<Version>, readPage: PageReader, query: Query): AsyncGenerator<string> {
  const maxMeanings = query.limit_per_metric > 0 ? query.limit_per_metric : Infinity;
  const meanings = new Set<string>();
  let metric: string | undefined;
  let metrics = 0;
  let text = '{"status":"success","data":{';
  pages: for (let page = first; ; page = await readPage(page.next)) {
    for (const { entry } of page.items) {
      if (entry.metric !== metric) {
        if (metrics++ === query.limit) break pages;
        text += `${metric === undefined ? '' : '],'}${JSON.stringify(entry.metric)}:[`;
        metric = entry.metric;
        meanings.clear();
      }
      const meaning = JSON.stringify({ type: entry.type, help: entry.description ?? '', unit: entry.unit ?? '' });
      if (meanings.has(meaning) || meanings.size >= maxMeanings) continue;
      text += meanings.add(meaning).size > 1 ? `,${meaning}` : meaning;
    }
    if (page.next === undefined) break;
    yield text;
    text = '';
  }
  yield `${text}${metric === undefined ? '' : ']'}}}`;
}

/** The format has no pages, so the answer is streamed. The first page is read ahead, for a failure to get its status. */
export async function streamMetadata(catalog: Catalog, dataid: number, query: Query): Promise<Readable> {
  const readPage: PageReader = (cursor) =>
    catalog.read((call, horizon) =>
      call('findEntries', dataid, { metric: query.metric, limit: MAX_PAGE_SIZE, cursor }, horizon),
    );
  return Readable.from(render(await readPage(), readPage, query), { objectMode: false });
}
