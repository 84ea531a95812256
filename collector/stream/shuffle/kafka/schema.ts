import { sql, type Kysely } from 'kysely';
import type { Migration, Schema } from '../../../db/migrations.ts';
import type { Tables } from '../../store/schema.ts';

export type GroupTables = {
  /** Every topic that has fed this database. The offsets in `rollup_partitions` are those of the current one. */
  kafka_topics: { id: string; name: string; partitions: number; pairing: string; is_current: boolean };
  /** Kafka has all that a spool received before `sent_until_ms`. */
  kafka_senders: { spool: string; sent_until_ms: number; seen_at: Date };
};

export type GroupDb = Kysely<GroupTables & Pick<Tables, 'rollup_partitions'>>;

const createTables: Migration = async (db) => {
  await sql`create table kafka_topics (
    id text primary key, name text not null, partitions integer not null, pairing text not null,
    is_current boolean not null
  )`.execute(db);
  await sql`create table kafka_senders (
    spool text primary key, sent_until_ms bigint not null, seen_at timestamptz not null
  )`.execute(db);
};

/** PostgreSQL only. */
export const SCHEMA: Schema = { component: 'kafka', migrations: [createTables] };
