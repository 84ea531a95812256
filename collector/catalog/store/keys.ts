/**
 * A key is its DataID and its parts, each followed by a space. Parts are ASCII above the space, so keys sort by
 * DataID, then by metric, in the same way in JavaScript and in both databases.
 */
import { hash } from 'node:crypto';
import { sql, type RawBuilder, type SqlBool } from 'kysely';
import type { Entry } from '../../metadata/entry.ts';

/** Three parts of this length fit a PostgreSQL index entry. */
const MAX_PART_LENGTH = 200;

export function keyPart(text: string): string {
  const escaped = encodeURIComponent(text.toWellFormed());
  if (escaped.length <= MAX_PART_LENGTH) return escaped;
  return `${escaped.slice(0, MAX_PART_LENGTH)}#${hash('sha256', escaped, 'base64url')}`;
}

export function keyOf(dataid: number, ...parts: string[]): string {
  return `${[dataid, ...parts.map(keyPart)].join(' ')} `;
}

export function entryKey({ dataid, metric, scope, scopeType }: Entry): string {
  return keyOf(dataid, metric, scope, scopeType);
}

/** Matches the keys that start with the key `prefix`, and whose remainder sorts after `after`. */
export function keysUnder(prefix: string, after = ''): RawBuilder<SqlBool> {
  return sql`key > ${prefix + after} and key < ${`${prefix.slice(0, -1)}!`}`;
}
