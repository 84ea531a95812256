import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Agent, request } from 'undici';
import { stringify } from 'yaml';
import { eventually } from './eventually.ts';
import { freePort, Process, ROOT, tool } from './process.ts';
import { scratchDir } from './scratch.ts';

const CONTROLLERS = ['garbage-collector', 'namespace', 'serviceaccount', 'deployment', 'replicaset', 'statefulset'];

const flags = (values: object) => Object.entries(values).map(([name, value]) => `--${name}=${value}`);

/** A real Kubernetes API server with its etcd and RBAC, but no kubelet: Pods are only objects. */
export class Cluster {
  readonly dir = scratchDir('cluster');
  /** An administrator's kubeconfig file. */
  kubeconfig!: string;
  url!: string;
  readonly caFile = join(this.dir, 'certs/apiserver.crt');
  readonly #token = randomUUID();
  #dispatcher?: Agent;
  #apiServerArgs: string[] = [];
  #apiServer?: Process;
  #others: Process[] = [];

  /** With `controllers`, namespaces can be deleted, owned objects are collected and workloads make Pods. */
  static async start({ controllers = false } = {}) {
    const cluster = new Cluster();
    await cluster.#configure(await cluster.#startEtcd());
    await cluster.startApiServer();
    if (controllers) cluster.#startControllers();
    return cluster;
  }

  async #startEtcd() {
    const [clients, peers] = [`http://127.0.0.1:${await freePort()}`, `http://127.0.0.1:${await freePort()}`];
    const args = flags({
      'data-dir': join(this.dir, 'etcd'),
      'listen-client-urls': clients,
      'advertise-client-urls': clients,
      'listen-peer-urls': peers,
      'initial-advertise-peer-urls': peers,
      'initial-cluster': `default=${peers}`,
    });
    this.#others.push(new Process(tool('etcd'), args));
    return clients;
  }

  async #configure(etcdUrl: string) {
    const port = await freePort();
    this.url = `https://127.0.0.1:${port}`;
    this.kubeconfig = this.writeKubeconfig(this.#token);
    const [keyFile, tokenFile] = [join(this.dir, 'service-accounts.key'), join(this.dir, 'tokens.csv')];
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(keyFile, privateKey.export({ type: 'sec1', format: 'pem' }));
    writeFileSync(tokenFile, `${this.#token},admin,1,system:masters\n`);
    this.#apiServerArgs = flags({
      'etcd-servers': etcdUrl,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'secure-port': port,
      'cert-dir': join(this.dir, 'certs'),
      'token-auth-file': tokenFile,
      'authorization-mode': 'RBAC',
      'service-account-issuer': this.url,
      'service-account-key-file': keyFile,
      'service-account-signing-key-file': keyFile,
      'endpoint-reconciler-type': 'none',
      'service-cluster-ip-range': '10.0.0.0/24',
    });
  }

  #startControllers() {
    const controllers = CONTROLLERS.map((name) => `${name}-controller`).join(',');
    const args = flags({ kubeconfig: this.kubeconfig, 'secure-port': 0, 'leader-elect': false, controllers });
    this.#others.push(new Process(tool('kube-controller-manager'), args));
  }

  async startApiServer() {
    const server = (this.#apiServer = new Process(tool('kube-apiserver'), this.#apiServerArgs));
    await eventually(async () => {
      if (server.alive) await this.api('GET', '/readyz');
    }, 110_000);
    assert.ok(server.alive, server.output);
  }

  async stopApiServer() {
    await this.#apiServer?.stop();
    await this.#dispatcher?.destroy();
    this.#dispatcher = undefined;
  }

  async restartApiServer() {
    await this.stopApiServer();
    await this.startApiServer();
  }

  async stop() {
    await Promise.all([this.stopApiServer(), ...this.#others.map((other) => other.stop())]);
  }

  /** One request as the administrator. PATCH is a merge patch. A failure throws an error with its `status`. */
  async api(method: string, path: string, body?: object) {
    this.#dispatcher ??= new Agent({ connect: { ca: this.#readCa() } });
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const response = await request(this.url + path, {
      method,
      dispatcher: this.#dispatcher,
      headers: { authorization: `Bearer ${this.#token}`, 'content-type': type },
      body: body && JSON.stringify(body),
    });
    const [status, text] = [response.statusCode, await response.body.text()];
    if (status >= 300) throw Object.assign(new Error(`${method} ${path}: ${status} ${text}`), { status });
    return String(response.headers['content-type']).includes('json') ? JSON.parse(text) : text;
  }

  #readCa() {
    const ca = readFileSync(this.caFile, 'utf8');
    assert.match(ca, /END CERTIFICATE[^]*END CERTIFICATE/, 'the API server is still writing its certificates');
    return ca;
  }

  /** Runs kubectl as the administrator and returns what it printed. A failure throws with its stderr. */
  kubectl(args: string[], input = '') {
    return this.#run('kubectl', [`--cache-dir=${join(this.dir, 'kubectl')}`, ...args], input);
  }

  helm(args: string[]) {
    return this.#run('helm', args, '');
  }

  async #run(name: string, args: string[], input: string): Promise<string> {
    const env = { PATH: process.env.PATH, HOME: this.dir, KUBECONFIG: this.kubeconfig };
    const running = promisify(execFile)(tool(name), args, { env, maxBuffer: 64 * 2 ** 20 });
    // A command that exits without reading its input closes the pipe; its exit code tells the rest.
    running.child.stdin?.on('error', () => {}).end(input);
    return (await running).stdout;
  }

  /** `kubectl apply` of the given objects. */
  apply(...objects: object[]) {
    return this.kubectl(['apply', '-f', '-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }));
  }

  async installCrds() {
    await this.kubectl(['apply', '--server-side', '-f', join(ROOT, 'crds')]);
    await eventually(() => this.kubectl(['wait', '--for=condition=Established', 'crd', '--all']));
  }

  /** Also makes the `default` ServiceAccount, without which Pods are refused. */
  async createNamespace(name: string, labels = {}) {
    await this.api('POST', '/api/v1/namespaces', { metadata: { name, labels } });
    await this.api('POST', `/api/v1/namespaces/${name}/serviceaccounts`, { metadata: { name: 'default' } }).catch(
      (error) => assert.equal(error.status, 409, error.message),
    );
  }

  /** A kubeconfig file that acts as an existing ServiceAccount, through a plain HTTP proxy at `via` if one is given. */
  async kubeconfigOf(namespace: string, serviceAccount: string, via?: string) {
    const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}/token`;
    return this.writeKubeconfig((await this.api('POST', path, { spec: {} })).status.token, via);
  }

  writeKubeconfig(token: string, via?: string) {
    const cluster = via
      ? { server: `http://${via}`, 'insecure-skip-tls-verify': true }
      : { server: this.url, 'certificate-authority': this.caFile };
    const file = join(this.dir, `kubeconfig-${randomUUID()}`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: 'test', cluster }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
      'current-context': 'test',
    };
    writeFileSync(file, stringify(config), { mode: 0o600 });
    return file;
  }

  /** Does a kubelet's part: reports the Pod as running at `ip`, where a local process can stand in for it. */
  markPodRunning(namespace: string, name: string, { ip = '127.0.0.1', ready = true } = {}) {
    const conditions = [{ type: 'Ready', status: ready ? 'True' : 'False' }];
    const status = { phase: 'Running', podIP: ip, podIPs: [{ ip }], conditions };
    return this.api('PATCH', `/api/v1/namespaces/${namespace}/pods/${name}/status`, { status });
  }
}
