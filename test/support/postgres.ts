import { execFileSync, spawnSync } from 'node:child_process';
import { chownSync, mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { eventually } from './eventually.ts';
import { freePort, Process, tool } from './process.ts';

const NOBODY = 65534;

function isOpenToAll(path: string): boolean {
  return (statSync(path).mode & 0o001) !== 0 && (path === dirname(path) || isOpenToAll(dirname(path)));
}

/**
 * PostgreSQL refuses to run as root, so for root it runs as `nobody`. An installation under root's home is closed to
 * `nobody` and cannot be moved; there a user namespace gives root that name.
 */
function wayToRun(programs: string) {
  if (process.getuid?.() !== 0) return { wrapper: [], user: {} };
  if (isOpenToAll(programs)) return { wrapper: [], user: { uid: NOBODY, gid: NOBODY } };
  const options = ['--user', `--map-user=${NOBODY}`, `--map-group=${NOBODY}`];
  if (spawnSync('unshare', [...options, 'true']).status === 0) return { wrapper: ['unshare', ...options], user: {} };
  throw new Error(`only root can reach ${programs}; run "make clean", and set METRICMETA_CACHE to /opt/metricmeta`);
}

/** A real PostgreSQL server on a free port. Its files go when it is removed, or when this process exits. */
export class Postgres {
  readonly #programs = dirname(realpathSync(tool('postgres')));
  readonly #way = wayToRun(this.#programs);
  // Not a scratch folder, as those are closed to other users.
  readonly #dir = mkdtempSync(join(tmpdir(), 'metricmeta-postgres-'));
  #settings: string[] = [];
  #databases = 0;
  port!: number;
  process!: Process;

  /** `durable` leaves fsync on, as benchmarks should. */
  static async start({ durable = false } = {}) {
    const server = new Postgres();
    process.on('exit', () => server.#removeFiles());
    if (server.#way.user.uid !== undefined) chownSync(server.#dir, NOBODY, NOBODY);
    server.#settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', `fsync=${durable}`];
    server.port = await freePort();
    const options = ['--username=metricmeta', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
    execFileSync(...server.#command('initdb', [...options, 'data']));
    await server.resume();
    return server;
  }

  url(database = 'postgres') {
    return `postgres://metricmeta@127.0.0.1:${this.port}/${database}`;
  }

  /** Creates an empty database and gives its URL. */
  async createDatabase(options = '') {
    const name = `test_${++this.#databases}`;
    await this.query(`create database ${name} ${options}`);
    return this.url(name);
  }

  async query(text: string, url = this.url()) {
    const client = new pg.Client(url);
    await client.connect();
    try {
      return (await client.query(text)).rows;
    } finally {
      await client.end();
    }
  }

  /** Shuts down as in a crash: connections break, and `resume` recovers the data. */
  async stop() {
    await this.process.stop('SIGQUIT');
  }

  async resume() {
    const args = ['-D', 'data', '-p', String(this.port), ...this.#settings.flatMap((setting) => ['-c', setting])];
    this.process = new Process(...this.#command('postgres', args));
    await eventually(() => this.query('select 1'), 60_000).catch((error) => {
      throw new Error(`PostgreSQL did not start:\n${this.process.output}`, { cause: error });
    });
  }

  async remove() {
    await this.stop();
    this.#removeFiles();
  }

  #command(program: string, args: string[]) {
    const [command, ...rest] = [...this.#way.wrapper, join(this.#programs, program), ...args];
    // On a Mac the server refuses to start without a valid locale.
    return [command, rest, { ...this.#way.user, cwd: this.#dir, env: { ...process.env, LC_ALL: 'C' } }] as const;
  }

  #removeFiles() {
    rmSync(this.#dir, { recursive: true, force: true, maxRetries: 5 });
  }
}
