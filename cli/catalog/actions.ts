import { createWriteStream, lstatSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { extname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import type { CatalogFilter } from '../../contract/catalog.ts';
import type { Connection } from '../api-client.ts';
import { CatalogClient } from './client.ts';
import { compare } from './diff.ts';
import { FORMATS } from './formats.ts';
import { asJson, print, printable } from '../terminal.ts';
import { conflictView, differencesView, entriesView, metricView } from './views.ts';

interface Options extends Connection {
  json?: boolean;
  service?: string;
}

export async function search(
  words: string[],
  options: Options & Pick<CatalogFilter, 'type'> & { limit: number },
): Promise<void> {
  const { service, type, limit } = options;
  const found = await new CatalogClient(options).entries({ q: words.join(' '), service, type }, limit + 1);
  const entries = found.slice(0, limit);
  if (options.json) await print(asJson({ entries }));
  else await print(entries.length === 0 ? 'No entry matches.\n' : entriesView(entries, process.stdout.columns));
  if (found.length > limit) process.stderr.write(`More than ${limit} entries match; add a word, or raise --limit.\n`);
}

export async function show(metric: string, options: Options): Promise<void> {
  if (metric === '') throw new Error('name a metric');
  const client = new CatalogClient(options);
  const filter = { metric, service: options.service };
  const entries = await client.entries(filter);
  if (entries.length === 0) {
    const similar = await client.entries({ q: metric.slice(0, 256), service: options.service }, 100);
    const names = [...new Set(similar.map((entry) => printable(entry.__metric)))].slice(0, 5);
    const advice = names.length === 0 ? '' : `; did you mean ${names.join(', ')}?`;
    throw new Error(`no entry has the output name ${JSON.stringify(metric)}${advice}`);
  }
  const [versions, conflicts] = await Promise.all([client.versions(filter), client.conflicts({ metric })]);
  if (options.json) await print(asJson({ entries, versions, conflicts }));
  else await print(metricView(entries, versions, conflicts, await client.summary()));
}

export async function conflicts(options: Options): Promise<void> {
  const found = await new CatalogClient(options).conflicts();
  await print(options.json ? asJson({ conflicts: found }) : found.map(conflictView).join('\n') || 'No conflicts.\n');
}

export async function exportEntries(options: Options & { format?: string; output?: string }): Promise<void> {
  const { service, output } = options;
  const name = options.json
    ? 'json'
    : (options.format ??
      extname(output ?? '')
        .slice(1)
        .toLowerCase());
  const format = FORMATS.get(name) ?? FORMATS.get('json')!;
  const text = format(new CatalogClient(options).entryPages({ service }), service);
  if (output === undefined || output === '-') return print(text);

  // A link, a pipe or a device is written through, never replaced.
  if (lstatSync(output, { throwIfNoEntry: false })?.isFile() === false)
    return pipeline(text, createWriteStream(output));
  // A failure halfway must not cost the export that is already there.
  const draft = `${output}.${process.pid}.tmp`;
  try {
    await pipeline(text, createWriteStream(draft));
    await rename(draft, output);
  } finally {
    await rm(draft, { force: true });
  }
}

export async function diff(file: string, options: Options): Promise<void> {
  // Only this command needs the schemas, which take as long to load as the others take to run.
  const saved = (await import('./saved-export.ts')).readExport(file);
  const service = options.service ?? saved.service;
  const before = saved.entries.filter((entry) => !service || entry.service_name === service);
  const { compared, differences } = await compare(before, new CatalogClient(options).entryPages({ service }));
  // With the wrong token or service this check could never fail.
  if (compared === 0 && saved.entries.length > 0) {
    throw new Error(`${file} and the catalog have no entry in common; check the token, --url and --service`);
  }

  const breaking = differences.filter(({ kind }) => kind === 'breaking').length;
  const summary = `Compared ${compared} ${compared === 1 ? 'entry' : 'entries'}: ${breaking} with another unit, type or temporality.\n`;
  const details = differences.length === 0 ? '' : `${differencesView(differences)}\n`;
  await print(options.json ? asJson({ compared, breaking, differences }) : details + summary);
  if (breaking > 0) process.exitCode = 1;
}
