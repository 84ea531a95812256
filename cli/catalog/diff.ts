import { changesBetween, type FieldChange } from '../../contract/catalog-changes.ts';
import type { CatalogEntry } from '../../contract/catalog.ts';
import type { SavedEntry } from './saved-export.ts';

/** A change to one of these makes existing queries give wrong numbers. */
const BREAKING_FIELDS = new Set(['__unit', '__type', '__temporality']);

export interface Difference {
  kind: 'breaking' | 'changed' | 'added' | 'removed';
  entry: SavedEntry;
  changes: FieldChange[];
}

/** The DataID is left out, so that staging can be compared with an export from production. */
export function identityOf(entry: SavedEntry): string {
  return JSON.stringify([entry.__metric, entry.__scope_type, entry.__scope]);
}

export async function compare(
  saved: SavedEntry[],
  pages: AsyncIterable<CatalogEntry[]>,
): Promise<{ compared: number; differences: Difference[] }> {
  const unmatched = new Map(saved.map((entry) => [identityOf(entry), entry]));
  const differences: Difference[] = [];
  let compared = 0;
  for await (const page of pages) {
    for (const entry of page) {
      const before = unmatched.get(identityOf(entry));
      if (before === undefined) {
        differences.push({ kind: 'added', entry, changes: [] });
        continue;
      }
      compared++;
      unmatched.delete(identityOf(entry));
      const changes = changesBetween(before, entry);
      const kind = changes.some(({ field }) => BREAKING_FIELDS.has(field)) ? 'breaking' : 'changed';
      if (changes.length > 0) differences.push({ kind, entry, changes });
    }
  }
  for (const entry of unmatched.values()) differences.push({ kind: 'removed', entry, changes: [] });
  return { compared, differences };
}
