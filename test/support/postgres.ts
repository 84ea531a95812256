import { execFileSync } from 'node:child_process';
import { chownSync, cpSync, existsSync, mkdtempSync, realpathSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import pg from 'pg';
import { eventually } from './eventually.ts';
import { freePort, Process, tool } from './process.ts';

const NOBODY = 65534;

function isOpenToAll(path: string): boolean {
  return (statSync(path).mode & 0o001) !== 0 && (path === dirname(path) || isOpenToAll(dirname(path)));
}

/** The folder of PostgreSQL's programs. An installation under root's home is copied to where `nobody` can run it. */
function programsFor(user, dir: string): string {
  const programs = dirname(realpathSync(tool('postgres')));
  if (user.uid === undefined || isOpenToAll(programs)) return programs;
  for (const part of ['bin', 'lib', 'share']) {
    const from = join(programs, '..', part);
    if (existsSync(from)) cpSync(from, join(dir, part), { recursive: true, verbatimSymlinks: true });
  }
  return join(dir, 'bin');
}

/** A real PostgreSQL server on a free port. Its files go when it is removed, or when this process exits. */
export class Postgres {
  // Not a scratch folder, as those are closed to other users.
  readonly #dir = mkdtempSync(join(tmpdir(), 'metricmeta-postgres-'));
  // PostgreSQL refuses to run as root.
  readonly #user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : {};
  #programs!: string;
  #settings: string[] = [];
  #databases = 0;
  port!: number;
  process!: Process;

  /** `durable` leaves fsync on, as benchmarks should. */
  static async start({ durable = false } = {}) {
    const server = new Postgres();
    process.on('exit', () => server.#removeFiles());
    if (server.#user.uid !== undefined) chownSync(server.#dir, NOBODY, NOBODY);
    server.#programs = programsFor(server.#user, server.#dir);
    server.#settings = ['listen_addresses=127.0.0.1', 'unix_socket_directories=', `fsync=${durable}`];
    server.port = await freePort();
    const options = ['--username=metricmeta', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync'];
    execFileSync(join(server.#programs, 'initdb'), [...options, 'data'], { ...server.#user, cwd: server.#dir });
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
    // On a Mac the server refuses to start without a valid locale.
    const options = { ...this.#user, cwd: this.#dir, env: { ...process.env, LC_ALL: 'C' } };
    this.process = new Process(join(this.#programs, 'postgres'), args, options);
    await eventually(() => this.query('select 1'), 60_000).catch((error) => {
      throw new Error(`PostgreSQL did not start:\n${this.process.output}`, { cause: error });
    });
  }

  async remove() {
    await this.stop();
    this.#removeFiles();
  }

  #removeFiles() {
    rmSync(this.#dir, { recursive: true, force: true, maxRetries: 5 });
  }
}
