import { readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { PostgresDialect, type Dialect } from 'kysely';
import pg from 'pg';
import type { PostgresLocation } from './location.ts';

/** These override whatever the server, the database or the role has as its default. */
const SESSION_SETTINGS = [
  // A paused collector must not keep its locks.
  `set idle_in_transaction_session_timeout = '30s'`,
  `set statement_timeout = '60s'`,
  // No query here is long enough to repay compiling it.
  'set jit = off',
  // Writers take turns at a lock, and must then see what the one before has committed.
  `set default_transaction_isolation = 'read committed'`,
  // Below 1, doubles are rounded as they are read.
  'set extra_float_digits = 1',
  // The spool lets go of what has been committed.
  `select set_config('synchronous_commit', 'local', false) where current_setting('synchronous_commit') = 'off'`,
].join('; ');

// Times in milliseconds and counts are bigint columns, and all fit a double.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** Longer than a statement may take or a connection stay idle, so the server is gone, as after a failover. */
const MAX_SILENCE_MS = 70_000;

function watchedSocket(): Socket {
  const socket = new Socket();
  return socket.setTimeout(MAX_SILENCE_MS, () => socket.destroy(new Error('PostgreSQL has stopped answering')));
}

/** Read for each connection, so that a rotated password needs no restart. */
function urlOf(location: PostgresLocation): string {
  if ('url' in location) return location.url;
  const url = readFileSync(location.urlFile, 'utf8').trim();
  // The driver would take that for localhost.
  if (url === '') throw new Error(`${location.urlFile} is empty; it should hold PostgreSQL's URL`);
  return url;
}

/** The pool makes clients inside its own callbacks, where nobody could catch an error. So that waits for `connect`. */
function clientFor(location: PostgresLocation): pg.Client {
  try {
    const client = new pg.Client({
      connectionString: urlOf(location),
      fallback_application_name: 'metricmeta',
      connectionTimeoutMillis: 5000,
      stream: watchedSocket,
      types,
    });
    // A broken connection also fails its query, which is where it is reported.
    return client.on('error', () => {});
  } catch (error) {
    return Object.assign(new pg.Client(), {
      connect: (done: (error: unknown) => void) => process.nextTick(done, error),
    });
  }
}

export function postgresDialect(location: PostgresLocation): Dialect {
  function Client(): pg.Client {
    return clientFor(location);
  }
  const pool = new pg.Pool({
    Client: Client as unknown as typeof pg.Client,
    max: 4,
    idleTimeoutMillis: 60_000,
    connectionTimeoutMillis: 10_000,
    // If Kysely's hook for this fails, the connection keeps its place in the pool for good.
    // oxlint-disable-next-line typescript/no-misused-promises -- the pool awaits it
    onConnect: (client) => client.query(SESSION_SETTINGS),
  });
  pool.on('error', () => {});
  return new PostgresDialect({ pool });
}
