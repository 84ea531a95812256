/** The programs under test. Each target starts one that forwards to `sinkUrl`. */
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { writeFiles } from '../support/config.ts';
import { Collector, tenant, tokenOf } from '../support/collector.ts';
import { eventually } from '../support/eventually.ts';
import { freePort, Process } from '../support/process.ts';
import { scratchDir } from '../support/scratch.ts';

export interface Running {
  process: Process;
  url: string;
  grpcAddress?: string;
  /** Ours only. */
  collector?: Collector;
  forwardsNothing?: boolean;
  /** Resolves once one-off work that the first requests caused is over. */
  settled?(): Promise<unknown>;
}

export interface Target {
  name: string;
  start(sinkUrl: string): Promise<Running>;
}

export const AUTHORIZATION = { authorization: `Bearer ${tokenOf(1001)}` };

/** So that every entry is registered during the warm-up, and none is turned away cheaply. */
const LIFTED_QUOTAS = {
  max_updates: 10_000_000,
  max_updates_per_dataid: 10_000_000,
  bloom_capacity: 1_000_000,
  max_pending_entries: 200_000,
};

/** Our collector with everything on. PROFILE=DIR makes it write a CPU profile there. */
export function ours(config = {}, name = 'metricmeta', quotas: object = LIFTED_QUOTAS): Target {
  const nodeArgs = process.env.PROFILE ? ['--cpu-prof', `--cpu-prof-dir=${process.env.PROFILE}`] : [];
  return {
    name,
    async start(url) {
      const metric_metadata = { ...quotas, ...config.metric_metadata };
      const collector = await Collector.start(
        { tenants: [tenant(1001)], remote_write: [{ url }], ...config, metric_metadata },
        { nodeArgs },
      );
      const isIdle = async (metric: string) => assert.equal(await collector.metric(metric), 0, metric);
      const settled = async () => {
        await eventually(() => isIdle('bk_collector_metric_metadata_pending_entries'), 120_000);
        await eventually(() => isIdle('metricmeta_catalog_pending_entries'), 120_000);
        // The first announcement of every entry may still be under way.
        const announced = () => collector.metric('metricmeta_catalog_announced_entries_total');
        for (let before = -1, now; (now = await announced()) !== before; before = now) await sleep(1000);
      };
      return { process: collector.process, url: collector.url, grpcAddress: collector.listen.grpc, collector, settled };
    },
  };
}

export function vmagent(moreArgs: string[] = []): Target {
  return {
    name: 'vmagent',
    async start(sinkUrl) {
      const address = `127.0.0.1:${await freePort()}`;
      const agent = new Process(process.env.VMAGENT ?? 'vmagent', [
        `-httpListenAddr=${address}`,
        `-remoteWrite.url=${sinkUrl}`,
        '-remoteWrite.forcePromProto',
        `-remoteWrite.tmpDataPath=${scratchDir('vmagent')}`,
        '-remoteWrite.label=dataid=1001',
        ...moreArgs,
      ]);
      const isUp = eventually(async () => assert.ok((await fetch(`http://${address}/health`)).ok));
      await Promise.race([isUp, agent.exited.then(() => assert.fail(agent.output))]).catch((cause) => {
        throw new Error('vmagent did not start; put it on PATH or set VMAGENT', { cause });
      });
      return { process: agent, url: `http://${address}` };
    },
  };
}

/** The floor under any collector in Node. */
export const BARE_NODE: Target = {
  name: 'bare Node',
  async start() {
    const port = await freePort();
    const server = new Process(process.execPath, [join(import.meta.dirname, 'bare-server.ts'), String(port)]);
    await eventually(() => assert.match(server.output, /ready/));
    return { process: server, url: `http://127.0.0.1:${port}`, forwardsNothing: true };
  },
};

/** vmagent, and with FLOOR=1 the floor too. */
export const peers = (): Target[] => [vmagent(), ...(process.env.FLOOR ? [BARE_NODE] : [])];

/** The OpenTelemetry Collector, set up to send the same series: resource attributes as labels, and no `target_info`. */
export function otelCollector(binary: string): Target {
  return {
    name: 'OpenTelemetry Collector',
    async start(sinkUrl) {
      const endpoint = `127.0.0.1:${await freePort()}`;
      const exporter = {
        endpoint: sinkUrl,
        resource_to_telemetry_conversion: { enabled: true },
        target_info: { enabled: false },
      };
      const [config] = writeFiles({
        'config.yaml': {
          receivers: { otlp: { protocols: { grpc: { endpoint } } } },
          processors: { batch: {} },
          // Without a queue it pushes back on senders, as we do, where it would otherwise drop.
          exporters: { prometheusremotewrite: { ...exporter, remote_write_queue: { enabled: false } } },
          service: {
            telemetry: { metrics: { level: 'none' } },
            pipelines: {
              metrics: { receivers: ['otlp'], processors: ['batch'], exporters: ['prometheusremotewrite'] },
            },
          },
        },
      });
      const collector = new Process(binary, ['--config', config]);
      await eventually(() => assert.match(collector.output, /Everything is ready/));
      return { process: collector, url: '', grpcAddress: endpoint };
    },
  };
}
