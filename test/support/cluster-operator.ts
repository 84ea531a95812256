import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { API_VERSION, GROUP } from '../../contract/policy-kind.ts';
import { RESOURCE_KINDS } from '../../contract/policy.ts';
import type { Cluster } from './cluster.ts';
import { ADMIN_TOKEN, sumOfMetric } from './collector.ts';
import { eventually } from './eventually.ts';
import { freePort, METRICMETA, Process } from './process.ts';
import { scratchDir } from './scratch.ts';

const RBAC = 'rbac.authorization.k8s.io';
const PLURALS = RESOURCE_KINDS.map((kind) => kind.plural);

const rule = (group: string, resources: string[], verbs: string[], resourceNames?: string[]) => ({
  apiGroups: [group],
  resources,
  verbs,
  resourceNames,
});

const OWN_RULES = [
  rule('', ['pods'], ['list', 'watch']),
  rule('', ['configmaps', 'secrets'], ['create']),
  rule('', ['configmaps'], ['get', 'list', 'watch', 'update'], ['metricmeta-policy', 'metricmeta-policy-claims']),
  rule('coordination.k8s.io', ['leases'], ['create']),
  rule('coordination.k8s.io', ['leases'], ['get', 'update'], ['metricmeta-policy']),
];

/** What the operator needs in each namespace that it watches, by the name of the Role that grants it. */
const WATCH_RULES = {
  policies: [
    rule(GROUP, PLURALS, ['list', 'watch']),
    rule(
      GROUP,
      PLURALS.map((plural) => `${plural}/status`),
      ['patch'],
    ),
    rule('events.k8s.io', ['events'], ['create']),
  ],
  secrets: [rule('', ['secrets'], ['get'])],
};

export const policyPath = (namespace: string, name = '') =>
  `/apis/${API_VERSION}/namespaces/${namespace}/metricmetadatapolicies/${name}`;

export const policyManifest = (namespace: string, name: string, spec: object, annotations?: object) => ({
  apiVersion: API_VERSION,
  kind: 'MetricMetadataPolicy',
  metadata: { namespace, name, annotations },
  spec,
});

export const rulePath = (namespace: string, name = '') =>
  `/apis/${API_VERSION}/namespaces/${namespace}/metricrolluprules/${name}`;

export const conditionOf = (resource, type: string) =>
  resource.status.conditions?.find((condition) => condition.type === type);

/** What must be true of any status that the operator has written. */
export function assertStatusInvariants(resource) {
  const { observedGeneration, conditions } = resource.status;
  const [ready, reconciling, stalled] = ['Ready', 'Reconciling', 'Stalled'].map((type) => conditionOf(resource, type));
  const where = JSON.stringify({ name: resource.metadata.name, status: resource.status });
  assert.equal(observedGeneration, resource.metadata.generation, where);
  assert.equal([reconciling, stalled].filter(Boolean).length, ready.status === 'True' ? 0 : 1, where);
  assert.equal((reconciling ?? stalled ?? ready).reason, ready.reason, where);
  for (const condition of conditions) {
    assert.ok(condition.type === 'Ready' || condition.status === 'True', where);
    assert.equal(condition.observedGeneration, observedGeneration, where);
    assert.match(condition.reason, /^[A-Z][A-Za-z]+$/);
    assert.match(condition.lastTransitionTime, /^\d{4}-.*:\d\dZ$/);
    assert.notEqual(condition.message, '');
  }
}

/** A real operator process, run from the build. */
export class Operator {
  process!: Process;
  address!: string;

  static async start(args: string[]) {
    const operator = new Operator();
    operator.address = `127.0.0.1:${await freePort()}`;
    operator.process = new Process(process.execPath, [METRICMETA, 'operator', '--listen', operator.address, ...args]);
    await eventually(async () => {
      if (operator.process.alive) assert.ok((await operator.fetch('/-/healthz')).ok);
    }, 60_000);
    assert.ok(operator.process.alive, operator.process.output);
    return operator;
  }

  fetch(path: string) {
    return fetch(`http://${this.address}${path}`);
  }

  async metric(name: string, labels = {}) {
    return sumOfMetric(await (await this.fetch('/metrics')).text(), name, labels);
  }

  /** Requests to the API server that were not reads. */
  async writes() {
    const requests = 'metricmeta_operator_api_requests_total';
    const page = await (await this.fetch('/metrics')).text();
    return sumOfMetric(page, requests) - sumOfMetric(page, requests, { method: 'GET' });
  }
}

/** The operator's namespace and those that it watches, with a ServiceAccount that has the least rights that will do. */
export class Installation {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly teams: string[];
  readonly tokenFile = join(scratchDir('operator'), 'admin-token');
  readonly operators: Operator[] = [];
  kubeconfig!: string;

  constructor(cluster: Cluster, namespace: string, teams: string[]) {
    this.cluster = cluster;
    this.namespace = namespace;
    this.teams = teams;
  }

  static async create(cluster: Cluster, namespace: string, teams: string[] = []) {
    const site = new Installation(cluster, namespace, teams);
    for (const name of [namespace, ...teams]) await cluster.createNamespace(name);
    await cluster.api('POST', `/api/v1/namespaces/${namespace}/serviceaccounts`, { metadata: { name: 'operator' } });
    await site.#createRole(namespace, 'own', OWN_RULES);
    for (const watched of [namespace, ...teams]) {
      for (const [name, rules] of Object.entries(WATCH_RULES)) await site.#createRole(watched, name, rules);
    }
    site.kubeconfig = await cluster.kubeconfigOf(namespace, 'operator');
    writeFileSync(site.tokenFile, `${ADMIN_TOKEN}\n`);
    return site;
  }

  async #createRole(namespace: string, name: string, rules: object[]) {
    await this.cluster.api('POST', `/apis/${RBAC}/v1/namespaces/${namespace}/roles`, { metadata: { name }, rules });
    await this.grant(namespace, name);
  }

  grant(namespace: string, role: string) {
    return this.cluster.api('POST', `/apis/${RBAC}/v1/namespaces/${namespace}/rolebindings`, {
      metadata: { name: role },
      roleRef: { apiGroup: RBAC, kind: 'Role', name: role },
      subjects: [{ kind: 'ServiceAccount', namespace: this.namespace, name: 'operator' }],
    });
  }

  deny(namespace: string, role: string) {
    return this.cluster.api('DELETE', `/apis/${RBAC}/v1/namespaces/${namespace}/rolebindings/${role}`);
  }

  async startOperator(args: string[] = [], { kubeconfig = this.kubeconfig } = {}) {
    const token = args.includes('--admin-token-secret') ? [] : ['--admin-token-file', this.tokenFile];
    const watched = this.teams.length > 0 ? ['--watch-namespaces', this.teams.join(',')] : [];
    const operator = await Operator.start([
      '--namespace',
      this.namespace,
      '--kubeconfig',
      kubeconfig,
      ...token,
      ...watched,
      ...args,
    ]);
    this.operators.push(operator);
    return operator;
  }

  /** Creates the Secret, or replaces all of its keys. */
  async putSecret(namespace: string, name: string, stringData: object) {
    const [path, body] = [`/api/v1/namespaces/${namespace}/secrets`, { metadata: { name }, stringData }];
    await this.cluster.api('POST', path, body).catch(() => this.cluster.api('PUT', `${path}/${name}`, body));
  }

  /** Creates a policy, with a Secret of the same name if a `token` is given. */
  async createPolicy(namespace: string, name: string, { token, ...spec }) {
    if (token) await this.putSecret(namespace, name, { token });
    const refs = token ? { tokenSecretRefs: [{ name }] } : {};
    return this.cluster.api('POST', policyPath(namespace), policyManifest(namespace, name, { ...refs, ...spec }));
  }

  editPolicy(namespace: string, name: string, spec: object, annotations?: object) {
    return this.cluster.api('PATCH', policyPath(namespace, name), { metadata: { annotations }, spec });
  }

  deletePolicy(namespace: string, name: string) {
    return this.cluster.api('DELETE', policyPath(namespace, name));
  }

  policy(namespace: string, name: string) {
    return this.cluster.api('GET', policyPath(namespace, name));
  }

  async policies() {
    const lists = [this.namespace, ...this.teams].map((namespace) => this.cluster.api('GET', policyPath(namespace)));
    return (await Promise.all(lists)).flatMap((list) => list.items);
  }

  /** Waits until the Ready condition of the resource's generation has this reason, and returns the resource. */
  settles(namespace: string, name: string, reason = 'Applied', pathOf = policyPath) {
    return eventually(async () => {
      const resource = await this.cluster.api('GET', pathOf(namespace, name));
      assertStatusInvariants(resource);
      assert.equal(conditionOf(resource, 'Ready').reason, reason, JSON.stringify(resource.status));
      return resource;
    });
  }

  configMap(name = 'metricmeta-policy') {
    return this.cluster.api('GET', `/api/v1/namespaces/${this.namespace}/configmaps/${name}`);
  }

  async policyFile() {
    return parse((await this.configMap()).data['policy.yaml']);
  }

  async tenant(dataid: number) {
    return (await this.policyFile()).tenants.find((tenant) => tenant.dataid === dataid);
  }

  async events(namespace: string) {
    return (await this.cluster.api('GET', `/apis/events.k8s.io/v1/namespaces/${namespace}/events`)).items;
  }

  /** For the end of a test whose tokens all begin with `secret-`: the status invariants hold, and no token has leaked. */
  async assertSound() {
    const policies = await eventually(async () => {
      const all = await this.policies();
      all.forEach(assertStatusInvariants);
      return all;
    });
    const events = await Promise.all([this.namespace, ...this.teams].map((namespace) => this.events(namespace)));
    const configMaps = await this.cluster.api('GET', `/api/v1/namespaces/${this.namespace}/configmaps`);
    const logs = this.operators.map((operator) => operator.process.output);
    assert.doesNotMatch(
      JSON.stringify([policies, events, configMaps, logs]),
      new RegExp(`\\bsecret-\\w|${ADMIN_TOKEN}`),
    );
  }
}
