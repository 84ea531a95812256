import assert from 'node:assert/strict';
import Fastify from 'fastify';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { catalogRoutes } from '../../collector/api/catalog-routes.ts';
import { readApi } from '../../collector/api/read-api.ts';
import { Catalog } from '../../collector/catalog/catalog.ts';
import { scopeOf } from '../../collector/metadata/scope.ts';
import { configSchema } from '../../contract/config.ts';
import { sumOfMetric, tenant, tokenOf } from './collector.ts';
import { eventually } from './eventually.ts';
import { scratchDir } from './scratch.ts';

/** An observed gauge of the service `cart`, with `fields` changed. */
export function observed({ service = 'cart', scopeName = 'app', metric = 'queue_wait', ...fields } = {}) {
  return {
    dataid: 1001,
    ...scopeOf({ serviceName: service, scopeName }),
    metric,
    name: metric,
    description: null,
    unit: null,
    temporality: 'delta',
    intervalMs: null,
    originalType: 'gauge',
    type: 'gauge',
    usage: 'last',
    observedAtMs: Date.now(),
    ...fields,
  };
}

const DATAIDS = [1001, 1002, 100];

function authenticate(request) {
  const dataid = DATAIDS.find((id) => request.headers.authorization === `Bearer ${tokenOf(id)}`);
  if (dataid === undefined) throw Object.assign(new Error('the token is missing or unknown'), { statusCode: 401 });
  return dataid;
}

/** A catalog and its read API in this process, fed entries directly, with a clock that can be put forward. */
export class CatalogServer {
  readonly registry = new Registry();
  readonly #app = Fastify({ forceCloseConnections: true });
  #settings;
  announced = [];
  resent = [];
  log = [];
  aheadMs = 0;
  onAnnounce = (dataid, live, retired) => void this.announced.push({ dataid, live, retired });
  catalog!: Catalog;
  url!: string;

  static async start(settings) {
    const server = new CatalogServer();
    server.#settings = { data_dir: scratchDir('data'), tenants: DATAIDS.map((dataid) => tenant(dataid)), ...settings };
    server.catalog = new Catalog({
      config: configSchema.parse(server.#settings),
      logger: pino({}, { write: (line) => server.log.push(line) }),
      registry: server.registry,
      announce: (...args) => server.onAnnounce(...args),
      resend: (dataid) => server.resent.push(dataid),
      now: () => server.now(),
    });
    await server.#app.register(readApi, { routes: catalogRoutes(server.catalog), authenticate });
    server.url = await server.#app.listen({ host: '127.0.0.1', port: 0 });
    return server;
  }

  now() {
    return Date.now() + this.aheadMs;
  }

  configure(settings) {
    this.catalog.configure(configSchema.parse({ ...this.#settings, ...settings }));
  }

  /** Records entries and waits until the database has them. */
  async write(entries) {
    this.catalog.record(entries);
    await eventually(async () => assert.equal(await this.metric('pending_entries'), 0, this.log.join('')), 120_000);
  }

  fetch(path: string, parameters = {}, dataid = 1001) {
    const headers = { authorization: `Bearer ${tokenOf(dataid)}` };
    return fetch(`${this.url}/api/v1/${path}?${new URLSearchParams(parameters)}`, { headers });
  }

  async get(path: string, parameters = {}, dataid = 1001) {
    const response = await this.fetch(path, parameters, dataid);
    const answer = await response.json();
    assert.equal(response.status, 200, `${answer.message}\n${this.log.join('')}`);
    return answer;
  }

  /** The entries of every page. */
  async entries(parameters = {}, dataid = 1001) {
    const entries = [];
    for (let cursor = ''; cursor !== undefined;) {
      const page = await this.get('catalog', { limit: 1000, ...parameters, cursor }, dataid);
      entries.push(...page.entries);
      cursor = page.next_cursor;
    }
    return entries;
  }

  async metric(name: string, labels = {}) {
    return sumOfMetric(await this.registry.metrics(), `metricmeta_catalog_${name}`, labels);
  }

  async stop() {
    await this.#app.close();
    await this.catalog.stop();
  }
}
