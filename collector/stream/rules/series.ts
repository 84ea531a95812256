import { hash } from 'node:crypto';
import type { Kind } from '../functions/values.ts';
import type { Rule } from './rule.ts';

/** What tells a rule's output series apart. It is stored and shuffled as JSON, with labels in order of name. */
export interface SeriesKey {
  labels: Record<string, string>;
  kind: Kind;
  unit: string | null;
}

/** The key of a running total also says how to describe it to a backend. */
export interface TotalKey extends SeriesKey {
  description: string | null;
  meaning: number;
}

/** Every series belongs to one of this many shards for good; only the shards' owners change. */
export const SHARDS = 256;

export const shardOf = (seriesId: number): number => seriesId % SHARDS;

/** 53 bits, the same on every collector. A series is only ever looked up within its own rule. */
export function seriesIdOf({ dataid, revision }: Rule, identity: string): number {
  const digest = hash('sha256', `${dataid} ${revision} ${identity}`);
  return parseInt(digest.slice(0, 13), 16) * 2 + (parseInt(digest[13]!, 16) & 1);
}
