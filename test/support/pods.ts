import assert from 'node:assert/strict';
import { mkdtempSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Cluster } from './cluster.ts';
import { Collector } from './collector.ts';
import { eventually } from './eventually.ts';
import { scratchDir } from './scratch.ts';

const LABELS = { 'app.kubernetes.io/name': 'metricmeta', 'app.kubernetes.io/component': 'collector' };

/** Makes a collector's Pod object, whose admin port is at `address`. */
export async function createCollectorPod(cluster: Cluster, namespace: string, name: string, address: string) {
  const [ip, port] = address.split(':');
  const containers = [
    { name: 'collector', image: 'metricmeta', ports: [{ name: 'admin', containerPort: Number(port) }] },
  ];
  await cluster.api('POST', `/api/v1/namespaces/${namespace}/pods`, {
    metadata: { name, labels: LABELS },
    spec: { containers },
  });
  await cluster.markPodRunning(namespace, name, { ip });
}

/** A real collector behind a Pod object. Its mounted ConfigMap changes only on `refreshMount`, as if the kubelet were slow. */
export class CollectorPod {
  collector!: Collector;
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly name: string;
  readonly #mount = scratchDir('mount');
  #mounted = false;

  constructor(cluster: Cluster, namespace: string, name: string) {
    this.cluster = cluster;
    this.namespace = namespace;
    this.name = name;
  }

  /** Starts the process, which has no tenants of its own. The operator does not know of it until `announce`. */
  async start(config = {}) {
    this.collector = await Collector.start(
      { tenants: [], ...config },
      { moreFiles: [join(this.#mount, 'policy.yaml')] },
    );
    return this;
  }

  /** `address` may be that of something that stands before the admin port. */
  async announce(address = this.collector.listen.admin) {
    await createCollectorPod(this.cluster, this.namespace, this.name, address);
    return this;
  }

  /** Does what a kubelet does: writes a new folder, and swaps the symlink through which the file is reached. */
  async refreshMount() {
    const { data } = await this.cluster.api('GET', `/api/v1/namespaces/${this.namespace}/configmaps/metricmeta-policy`);
    const folder = mkdtempSync(join(this.#mount, '..version_'));
    writeFileSync(join(folder, 'policy.yaml'), data['policy.yaml']);
    symlinkSync(basename(folder), join(this.#mount, '..data_tmp'));
    renameSync(join(this.#mount, '..data_tmp'), join(this.#mount, '..data'));
    if (!this.#mounted) symlinkSync('..data/policy.yaml', join(this.#mount, 'policy.yaml'));
    this.#mounted = true;
  }

  async delete() {
    await this.cluster.api('DELETE', `/api/v1/namespaces/${this.namespace}/pods/${this.name}`);
    await this.collector.stop();
  }

  /** The HTTP status of an OTLP request with one gauge for each name. */
  async send(token: string, names = ['up'], { service = 'cart', unit = '1' } = {}) {
    const metrics = names.map((name) => ({ name, unit, gauge: { dataPoints: [{ asDouble: 1 }] } }));
    const resource = { attributes: [{ key: 'service.name', value: { stringValue: service } }] };
    const response = await this.collector.fetch('/v1/metrics', {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ resourceMetrics: [{ resource, scopeMetrics: [{ scope: { name: 'app' }, metrics }] }] }),
    });
    await response.arrayBuffer();
    return response.status;
  }

  /** Waits until `token` gets the HTTP status `status`. */
  answers(token: string, status: number) {
    return eventually(async () => assert.equal(await this.send(token), status));
  }
}
