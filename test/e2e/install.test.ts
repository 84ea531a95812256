import { once } from 'node:events';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import { beforeAll, describe, expect, it } from 'vitest';
import { Part } from '../../collector/batch/batch.ts';
import { Cluster } from '../support/cluster.ts';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { writeFiles } from '../support/config.ts';
import { buildImage } from '../support/dockerfile.ts';
import { eventually } from '../support/eventually.ts';
import { attributes, DELTA, gauge, metricsRequest, nanos, pushMetrics, T } from '../support/otlp.ts';
import { installFromGit, installPacked } from '../support/packed.ts';
import { freePort, Process } from '../support/process.ts';
import { Sink } from '../support/sink.ts';

const INSTALL_MS = 300_000;

let cluster, sink;

beforeAll(async () => {
  [cluster, sink] = await Promise.all([Cluster.start(), Sink.start()]);
  await cluster.installCrds();
});

/** Has `command` forward a sample as a collector, and write its ConfigMap as an operator. */
async function expectBothToRun(name, [command, ...args], options = {}) {
  const http = `127.0.0.1:${await freePort()}`;
  const listen = { http, grpc: 'off', tars: 'off', admin: 'off' };
  const [config, token] = writeFiles({
    'config.yaml': { listen, data_dir: 'data', tenants: [tenant(1)], remote_write: [sink.backend()] },
    token: 'admin-token',
  });
  await cluster.createNamespace(name);
  const operatorArgs = ['--namespace', name, '--admin-token-file', token, '--kubeconfig', cluster.kubeconfig];
  const collector = new Process(command, [...args, 'collector', '--config', config], options);
  const operator = new Process(command, [...args, 'operator', ...operatorArgs], options);

  const headers = { authorization: `Bearer ${tokenOf(1)}`, 'content-type': 'application/json' };
  const body = JSON.stringify(metricsRequest([gauge(name, 1)]));
  await eventually(async () => {
    const response = await fetch(`http://${http}/v1/metrics`, { method: 'POST', headers, body }).catch(() => {});
    expect(response?.status, collector.output).toBe(200);
  });
  await sink.received(1, name);
  await eventually(async () => {
    const { items } = await cluster.api('GET', `/api/v1/namespaces/${name}/configmaps`);
    expect(
      items.map(({ metadata }) => metadata.name),
      operator.output,
    ).toContain('metricmeta-policy');
  });
  expect(await Promise.all([collector.stop('SIGTERM'), operator.stop('SIGTERM')])).toEqual([0, 0]);
}

describe('installed from npm pack', { timeout: INSTALL_MS }, () => {
  let installed;
  beforeAll(async () => void (installed = await installPacked()), INSTALL_MS);

  it('runs both programs', () => expectBothToRun('packed', [installed.bin], { cwd: installed.packageDir }));

  it('lets a worker thread read families, units and whole histograms back from the spool', async () => {
    const collector = await Collector.start({ remote_write: [{ url: `http://127.0.0.1:${await freePort()}` }] });
    const buckets = { count: 3, sum: 2.5, explicitBounds: [1], bucketCounts: [2, 1], startTimeUnixNano: nanos(T) };
    const histogram = {
      aggregationTemporality: DELTA,
      dataPoints: [{ ...buckets, attributes: attributes({ route: '/' }) }],
    };
    await pushMetrics(collector, [
      gauge('queue.wait', 2, { unit: 'ms', description: 'Time in queue' }),
      { name: 'rpc.time', unit: 's', histogram },
    ]);

    const workerData = { packageDir: installed.packageDir, dataDir: collector.dataDir };
    const [points] = await once(new Worker(new URL('packed-reader.js', import.meta.url), { workerData }), 'message');
    expect(points).toMatchObject([
      {
        metric: 'queue_wait',
        name: 'queue.wait',
        unit: 'ms',
        description: 'Time in queue',
        type: 'gauge',
        rows: [[Part.Value, 0, 2]],
      },
      {
        metric: 'rpc_time',
        unit: 's',
        layout: 'histogram',
        temporality: 'delta',
        scope: 'cart-app',
        labels: { route: '/' },
        startMs: T,
        rows: [
          [Part.Bucket, 1, 2],
          [Part.Bucket, Infinity, 3],
          [Part.Count, 0, 3],
          [Part.Sum, 0, 2.5],
        ],
      },
    ]);
  });
});

it('runs both programs when installed from a git URL', { timeout: INSTALL_MS }, async () => {
  const { bin, packageDir } = await installFromGit();
  await expectBothToRun('git', [bin], { cwd: packageDir });
});

it(
  "runs both programs by the Dockerfile's entry point, and writes nothing into the image",
  { timeout: INSTALL_MS },
  async () => {
    const { root, cwd, env, user, entrypoint } = await buildImage();
    const files = () => readdirSync(root, { recursive: true });
    const before = files();
    const command = entrypoint.map((word) => (word.startsWith('/') ? join(root, word) : word));
    await expectBothToRun('image', command, { cwd, env: { ...env, PATH: process.env.PATH, HOME: root } });
    expect(files()).toEqual(before);
    expect(user).toMatch(/^[1-9]\d*:/);
    expect(existsSync(join(cwd, 'node_modules/typescript'))).toBe(false);
  },
);
