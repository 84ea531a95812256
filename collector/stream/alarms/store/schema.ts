import { sql, type Kysely } from 'kysely';
import type { Migration, Schema } from '../../../db/migrations.ts';

/** Users' text is stored as JSON, where NUL is escaped. Times are milliseconds since the epoch. */
export interface Tables {
  /** Every write to a DataID locks its row here first. */
  alarm_tenants: TenantRow;
  /** `alert` is the JSON of an Alert. */
  alarm_alerts: { dataid: number; id: string; rule: string; started_ms: number; ended_ms: number; alert: string };
  /** Notices that wait to be sent, in the order of `sequence`. Until `claimed_until_ms` one collector is sending it. */
  alarm_notices: {
    dataid: number;
    destination: string;
    sequence: number;
    queued_ms: number;
    claimed_until_ms: number;
    alert: string;
  };
  alarm_silences: { dataid: number; id: string; starts_ms: number; ends_ms: number; silence: string };
}

export interface TenantRow {
  dataid: number;
  /** The collector that tests this DataID's alarms, so that two configs never take turns at them. */
  holder: string;
  held_until_ms: number;
  next_sequence: number;
  /** What the last round came to. `problems` is the JSON of its AlarmProblems. */
  tested_until_ms: number;
  problems: string;
}

/** The `ended_ms` of an alert that fires. */
export const NOT_ENDED = Number.MAX_SAFE_INTEGER;

export type Db = Kysely<Tables>;

const createTables: Migration = async (db) => {
  const statements = [
    sql`create table alarm_tenants (
      dataid integer primary key,
      holder text not null,
      held_until_ms bigint not null,
      next_sequence bigint not null,
      tested_until_ms bigint not null,
      problems text not null
    )`,
    sql`create table alarm_alerts (
      dataid integer not null,
      id text not null,
      rule text not null,
      started_ms bigint not null,
      ended_ms bigint not null,
      alert text not null,
      primary key (dataid, id)
    )`,
    sql`create index alarm_alerts_by_end on alarm_alerts (dataid, ended_ms, started_ms)`,
    sql`create table alarm_notices (
      dataid integer not null,
      destination text not null,
      sequence bigint not null,
      queued_ms bigint not null,
      claimed_until_ms bigint not null,
      alert text not null,
      primary key (dataid, destination, sequence)
    )`,
    sql`create table alarm_silences (
      dataid integer not null,
      id text not null,
      starts_ms bigint not null,
      ends_ms bigint not null,
      silence text not null,
      primary key (dataid, id)
    )`,
  ];
  for (const statement of statements) await statement.execute(db);
};

export const SCHEMA: Schema = { component: 'alarms', migrations: [createTables] };
