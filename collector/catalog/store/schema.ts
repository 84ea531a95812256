import { sql, type Kysely } from 'kysely';
import type { Migration, Schema } from '../../db/migrations.ts';

/** Senders' text is stored as JSON or inside keys, where NUL is escaped. Times are milliseconds since the epoch. */
export interface Tables {
  /** Every write to a DataID locks its row here first. */
  catalog_tenants: TenantRow;
  catalog_entries: EntryRow;
  /** `meanings` is the JSON of a metric's Meanings, so that a write need not read the metric's other entries. */
  catalog_metrics: { key: string; meanings: string };
  /** `contested_ms` is the last time that two meanings were both in use. */
  catalog_conflicts: { key: string; dataid: number; contested_ms: number };
  catalog_services: { key: string; name: string; last_seen_ms: number };
  /** The search index. A segment covers the positions from `start` up to `stop`. */
  catalog_segments: { dataid: number; start: number; stop: number };
  catalog_postings: { dataid: number; slot: number; lists: Uint8Array };
}

export interface TenantRow {
  dataid: number;
  entries: number;
  next_position: number;
  /** Entries from this position on are in no segment yet. */
  indexed_to: number;
  /** No entry was last seen before this. */
  oldest_seen_ms: number;
  /** When the latest round of announcements began, and the last key that it sent; empty once it is over. */
  round_started_ms: number;
  round_after: string;
  /** Until then, one collector is sending the round's next page. */
  round_claimed_until_ms: number;
}

export interface EntryRow {
  key: string;
  dataid: number;
  /** The entry's number in the search index. It gets a new one whenever what it is found by changes. */
  position: number;
  service_key: string;
  scope_key: string;
  type: string;
  first_seen_ms: number;
  last_seen_ms: number;
  /** When the current version was first seen. */
  since_ms: number;
  search_text: string;
  /** The JSON of the current Entry, and of the Versions before it. */
  entry: string;
  past: string;
}

export type Db = Kysely<Tables>;

const createTables: Migration = async (db, { sortedText, bytes }) => {
  const statements = [
    sql`create table catalog_tenants (
      dataid integer primary key,
      entries bigint not null,
      next_position bigint not null,
      indexed_to bigint not null,
      oldest_seen_ms bigint not null,
      round_started_ms bigint not null,
      round_after text not null,
      round_claimed_until_ms bigint not null
    )`,
    sql`create table catalog_entries (
      key ${sortedText} primary key,
      dataid integer not null,
      position bigint not null,
      service_key text not null,
      scope_key text not null,
      type text not null,
      first_seen_ms bigint not null,
      last_seen_ms bigint not null,
      since_ms bigint not null,
      search_text ${sortedText} not null,
      entry text not null,
      past text not null,
      unique (dataid, position)
    )`,
    sql`create table catalog_metrics (key ${sortedText} primary key, meanings text not null)`,
    sql`create table catalog_conflicts (
      key ${sortedText} primary key, dataid integer not null, contested_ms bigint not null
    )`,
    sql`create table catalog_services (
      key ${sortedText} primary key, name text not null, last_seen_ms bigint not null
    )`,
    sql`create table catalog_segments (
      dataid integer not null, start bigint not null, stop bigint not null, primary key (dataid, start)
    )`,
    sql`create table catalog_postings (
      dataid integer not null, slot bigint not null, lists ${bytes} not null, primary key (dataid, slot)
    )`,
  ];
  for (const statement of statements) await statement.execute(db);
};

export const SCHEMA: Schema = { component: 'catalog', migrations: [createTables] };
