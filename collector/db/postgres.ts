import { readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { CompiledQuery, PostgresDialect, type DatabaseConnection, type Dialect } from 'kysely';
import pg from 'pg';
import type { PostgresLocation } from './location.ts';

// A paused collector must not keep its locks, and no query here is long enough to repay compiling it.
const SESSION_SETTINGS = `set idle_in_transaction_session_timeout = '30s'; set statement_timeout = '60s'; set jit = off`;

// Times in milliseconds and counts are bigint columns, and all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** Longer than a statement may take or a connection stay idle, so the server is gone, as after a failover. */
const MAX_SILENCE_MS = 70_000;

function watchedSocket(): Socket {
  const socket = new Socket();
  return socket.setTimeout(MAX_SILENCE_MS, () => socket.destroy(new Error('PostgreSQL has stopped answering')));
}

async function prepareSession(connection: DatabaseConnection): Promise<void> {
  await connection.executeQuery(CompiledQuery.raw(SESSION_SETTINGS));
}

export function postgresDialect(location: PostgresLocation): Dialect {
  class Client extends pg.Client {
    constructor() {
      super({
        // Read for each connection, so that a rotated password needs no restart.
        connectionString: 'url' in location ? location.url : readFileSync(location.urlFile, 'utf8').trim(),
        fallback_application_name: 'metricmeta',
        connectionTimeoutMillis: 5000,
        stream: watchedSocket,
        types,
      });
      // A broken connection also fails its query, which is where it is reported.
      this.on('error', () => {});
    }
  }
  const pool = new pg.Pool({ Client, max: 4, idleTimeoutMillis: 60_000, connectionTimeoutMillis: 10_000 });
  pool.on('error', () => {});
  return new PostgresDialect({ pool, onCreateConnection: prepareSession });
}
