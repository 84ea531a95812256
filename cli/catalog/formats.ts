/** The formats of an export. Each is written a page at a time. */
import type { CatalogEntry } from '../../contract/catalog.ts';
import { printable } from '../terminal.ts';

export const EXPORT_VERSION = 1;

type Format = (pages: AsyncIterable<CatalogEntry[]>, service: string | undefined) => AsyncGenerator<string>;

/** One entry a line, so that a change to a committed export is easy to review. */
const json: Format = async function* (pages, service) {
  yield `${JSON.stringify({ version: EXPORT_VERSION, service }).slice(0, -1)},"entries":[`;
  let count = 0;
  for await (const page of pages) {
    yield page.map((entry) => `${count++ === 0 ? '' : ','}\n${JSON.stringify(entry)}`).join('');
  }
  yield '\n]}\n';
};

const CSV_COLUMNS = [
  'dataid',
  '__metric',
  'service_name',
  'scope_name',
  '__type',
  '__unit',
  '__temporality',
  '__description',
  '__name',
  '__original_type',
  '__usage',
  '__interval',
  'first_seen',
  'last_seen',
] as const;

/**
 * A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Where the locale's separator
 * is the semicolon, it also starts a cell after each one, and after each line break, in spite of the quotes.
 */
function csvCell(value: string | number | null): string {
  const lines = String(value ?? '').split(/\r\n?|\n/);
  const text = lines.map(printable).join('\n');
  const inert = text.replace(/(^|[;\n])(?=[ "]*[=+\-@＝＋－＠])/g, "$1'");
  return /[",;\n]/.test(inert) ? `"${inert.replaceAll('"', '""')}"` : inert;
}

const csv: Format = async function* (pages) {
  // Without the byte order mark, Excel does not read the file as UTF-8.
  yield `\ufeff${CSV_COLUMNS.map((column) => column.replace('__', '')).join()}\r\n`;
  for await (const page of pages) {
    yield page.map((entry) => `${CSV_COLUMNS.map((column) => csvCell(entry[column])).join()}\r\n`).join('');
  }
};

/** An underscore between letters or digits is never markup, so metric names stay readable. */
function markdownCell(value: string | null): string {
  return printable(value)
    .replace(/[\\`*[\]|~$]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, '\\$&')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;');
}

const markdown: Format = async function* (pages) {
  const row = (cells: (string | null)[]): string => `| ${cells.map(markdownCell).join(' | ')} |\n`;
  const header = ['Metric', 'Service', 'Scope', 'Type', 'Temporality', 'Unit', 'Description'];
  yield `# Metrics\n\n${row(header)}${row(header.map(() => '---'))}`;
  for await (const page of pages) {
    const rows = page.map((it) => {
      return row([
        it.__metric,
        it.service_name,
        it.scope_name,
        it.__type,
        it.__temporality,
        it.__unit,
        it.__description,
      ]);
    });
    yield rows.join('');
  }
};

export const FORMATS = new Map(Object.entries({ json, csv, markdown, md: markdown }));
