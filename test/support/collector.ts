import assert from 'node:assert/strict';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { tokenDigest } from '../../contract/tokens.ts';
import { eventually } from './eventually.ts';
import { freePort, METRICMETA, Process } from './process.ts';
import { scratchDir } from './scratch.ts';

export const ADMIN_TOKEN = 'admin-token-for-tests';

export const tokenOf = (dataid: number) => `token-of-tenant-${dataid}`;

/** An entry of `tenants` that `tokenOf(dataid)` opens. */
export const tenant = (dataid: number, settings = {}) => ({
  dataid,
  token_sha256: [tokenDigest(tokenOf(dataid))],
  ...settings,
});

/** Adds up the series of `name` in a /metrics page that carry all of `labels`. */
export function sumOfMetric(page: string, name: string, labels = {}): number {
  const wanted = Object.entries(labels).map(([label, value]) => `${label}="${String(value)}"`);
  return page
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .filter((line) => wanted.every((label) => line.includes(`{${label}`) || line.includes(`,${label}`)))
    .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(' '))), 0);
}

/** A real collector process, run from the build, on free ports. It has tenant 1001 unless `config` says otherwise. */
export class Collector {
  readonly dir = scratchDir('collector');
  readonly configFile = join(this.dir, 'config.yaml');
  readonly dataDir = join(this.dir, 'data');
  listen!: { http: string; grpc: string; tars: string; admin: string };
  process!: Process;
  #args: string[] = [];

  /** `moreFiles` are further `--config` files, such as the operator's. */
  static async start(config = {}, { moreFiles = [], host = '127.0.0.1', nodeArgs = [] } = {}) {
    const collector = new Collector();
    const address = async () => `${host}:${await freePort()}`;
    collector.listen = { http: await address(), grpc: await address(), tars: await address(), admin: await address() };
    const files = [collector.configFile, ...moreFiles].flatMap((file) => ['--config', file]);
    collector.#args = [...nodeArgs, METRICMETA, 'collector', ...files];
    writeFileSync(join(collector.dir, 'admin-token'), `${ADMIN_TOKEN}\n`);
    collector.writeConfig(config);
    await collector.restart();
    return collector;
  }

  get url() {
    return `http://${this.listen.http}`;
  }

  get adminUrl() {
    return `http://${this.listen.admin}`;
  }

  writeConfig(config) {
    const base = { listen: this.listen, data_dir: this.dataDir, admin_token_file: 'admin-token' };
    writeFileSync(`${this.configFile}.new`, stringify({ ...base, tenants: [tenant(1001)], ...config }));
    renameSync(`${this.configFile}.new`, this.configFile);
  }

  /** Writes a new config and waits until it is in force. */
  async reconfigure(config) {
    const before = (await this.status()).config.loaded_at;
    this.writeConfig(config);
    await eventually(async () => {
      const { loaded_at, error } = (await this.status()).config;
      assert.notEqual(loaded_at, before, error);
    });
  }

  /** Kills the process, if there is one, and starts another on the same ports and data. */
  async restart() {
    await this.process?.stop();
    this.process = new Process(process.execPath, this.#args);
    await eventually(async () => {
      if (this.process.alive) assert.ok((await fetch(`${this.adminUrl}/-/ready`)).ok);
    }, 60_000);
    assert.ok(this.process.alive, this.process.output);
  }

  stop(signal?: NodeJS.Signals) {
    return this.process.stop(signal);
  }

  /** A request to the http port, with the token of `dataid`. */
  fetch(path: string, { dataid = 1001, headers = {}, ...init } = {}) {
    return fetch(this.url + path, { ...init, headers: { authorization: `Bearer ${tokenOf(dataid)}`, ...headers } });
  }

  admin(path: string, body?: object, method = body ? 'POST' : 'GET') {
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}`, 'content-type': 'application/json' };
    return fetch(this.adminUrl + path, { method, headers, ...(body && { body: JSON.stringify(body) }) });
  }

  async status() {
    return (await this.admin('/admin/status')).json();
  }

  async metricsPage() {
    return (await fetch(`${this.adminUrl}/metrics`)).text();
  }

  async metric(name: string, labels = {}) {
    return sumOfMetric(await this.metricsPage(), name, labels);
  }
}
