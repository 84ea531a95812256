/** What an entry is found by: every run of one to three characters in its text, and the values of the filters. */
import type { Entry } from '../../metadata/entry.ts';
import type { EntryRow } from './schema.ts';

/** A term is a hash of this many bits. Stored segments depend on the hash and on `fold`: changing either needs a migration. */
export const TERM_BITS = 20;

export const FACETS = ['service_key', 'scope_key', 'type'] as const;
export type Facets = Pick<EntryRow, (typeof FACETS)[number]>;

/** Removes differences of case and width. Going through upper case makes "ß" match "ss", and "ı" match "i". */
function fold(text: string): string {
  return text
    .toWellFormed()
    .normalize('NFKC')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replaceAll('ς', 'σ')
    .replaceAll('i\u0307', 'i')
    .replace(/[\s\p{Cc}]+/gu, ' ');
}

export function searchTextOf({ metric, name, description }: Entry): string {
  return [...new Set([metric, name, description ?? ''])].map(fold).join('\n');
}

/** The words and "quoted phrases" of a query, each of which must be part of an entry's search text. */
export function wordsOf(query: string): string[] {
  return [...new Set(Array.from(fold(query).matchAll(/"([^"]+)"|\S+/g), ([word, phrase]) => phrase ?? word))];
}

const SEED = 0x811c9dc5;

function mix(hash: number, code: number): number {
  const mixed = Math.imul(hash ^ code, 0x9e3779b1);
  return Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
}

const termOfHash = (hash: number): number => hash >>> (32 - TERM_BITS);

function termOf(text: string): number {
  let hash = SEED;
  for (let at = 0; at < text.length; at++) hash = mix(hash, text.charCodeAt(at));
  return termOfHash(hash);
}

function termsOfFacets(facets: Partial<Facets>): number[] {
  return FACETS.filter((facet) => facets[facet] !== undefined).map((facet) => termOf(`${facet}=${facets[facet]}`));
}

/** Calls `visit` with each term of an entry, some of them more than once. */
export function forEachTerm(row: Facets & { search_text: string }, visit: (term: number) => void): void {
  termsOfFacets(row).forEach(visit);
  const text = row.search_text;
  for (let start = 0; start < text.length; start++) {
    const end = Math.min(start + 3, text.length);
    for (let at = start, hash = SEED; at < end; at++) {
      hash = mix(hash, text.charCodeAt(at));
      visit(termOfHash(hash));
    }
  }
}

/** Terms that every entry with these words and facets has. */
export function termsOfQuery(words: string[], facets: Partial<Facets>): number[] {
  const runs = words.flatMap((word) =>
    Array.from({ length: Math.max(1, word.length - 2) }, (_, start) => word.slice(start, start + 3)),
  );
  return [...new Set([...termsOfFacets(facets), ...runs.map(termOf)])];
}
