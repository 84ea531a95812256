/** Lays out senders' text for a terminal, on which it must stay text. */
import { pipeline } from 'node:stream/promises';

type Cell = string | number | null;

const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/gu;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;
const DOUBLE_WIDTH = /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}\p{EPres}]/u;
const MIN_LAST_COLUMN = 24;

/** One line, with control characters spelt out. */
export function printable(cell: Cell): string {
  const line = String(cell ?? '').replace(/[\t\r\n]+/g, ' ');
  return line.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  let width = 0;
  for (const character of text) if (!ZERO_WIDTH.test(character)) width += DOUBLE_WIDTH.test(character) ? 2 : 1;
  return width;
}

function shorten(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  const characters = Array.from(text).slice(0, width);
  while (widthOf(characters.join('')) >= width) characters.pop();
  return `${characters.join('')}…`;
}

/** Aligned columns. The last one is cut where a line would pass `maxWidth`. */
export function table(rows: Cell[][], { indent = '', maxWidth = Infinity } = {}): string {
  const texts = rows.map((row) => row.map((cell) => printable(cell) || '-'));
  const widths: number[] = [];
  for (const row of texts) row.forEach((text, at) => (widths[at] = Math.max(widths[at] ?? 0, widthOf(text))));
  const lines = texts.map((row) => {
    const padded = row.slice(0, -1).map((text, at) => text + ' '.repeat(widths[at]! - widthOf(text) + 2));
    const start = indent + padded.join('');
    return `${start}${shorten(row.at(-1)!, Math.max(MIN_LAST_COLUMN, maxWidth - widthOf(start)))}\n`;
  });
  return lines.join('');
}

/** A reader such as `head` may leave early, which is no failure. */
export async function print(text: string | AsyncIterable<string>): Promise<void> {
  await pipeline(typeof text === 'string' ? [text] : text, process.stdout).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') throw error;
  });
}

export const asJson = (value: object): string => `${JSON.stringify(value, null, 2)}\n`;
