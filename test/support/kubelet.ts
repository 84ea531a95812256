import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Cluster } from './cluster.ts';
import { swapVolume } from './config.ts';
import { PORTS_ANNOTATION, startPortWebhook } from './port-webhook.ts';
import { METRICMETA, Process } from './process.ts';
import { scratchDir } from './scratch.ts';

const SYNC_MS = 200;

/** A Pod's container as a local process, with its mounts in scratch folders and its ports on 127.0.0.1. */
class LocalPod {
  object;
  process?: Process;
  ready = false;
  starts = 0;
  /** While false, a container that has ended stays down. */
  mayStart = true;
  terminating?: Promise<void>;
  readonly #dir = scratchDir('pod');
  readonly #claimsDir: string;
  readonly #mounted = new Map<string, string>();

  constructor(object, claimsDir: string) {
    this.object = object;
    this.#claimsDir = claimsDir;
  }

  get name() {
    return this.object.metadata.name;
  }

  get container() {
    return this.object.spec.containers[0];
  }

  url(portName: string) {
    return `http://127.0.0.1:${this.container.ports.find(({ name }) => name === portName).containerPort}`;
  }

  #folderOf(volumeName: string) {
    const claim = this.object.spec.volumes.find(({ name }) => name === volumeName).persistentVolumeClaim;
    return claim ? join(this.#claimsDir, claim.claimName) : join(this.#dir, volumeName);
  }

  /** Replaces the container's paths and addresses in an argument or a file with the local ones. */
  #localise(text: string) {
    const ports = Object.entries<number>(JSON.parse(this.object.metadata.annotations[PORTS_ANNOTATION]));
    const local = new Map([
      ...(this.container.volumeMounts ?? []).map(({ mountPath, name }) => [mountPath, this.#folderOf(name)]),
      ...ports.map(([asked, got]) => [`:${asked}`, `127.0.0.1:${got}`]),
    ]);
    return text.replace(new RegExp(`(?<=[ ="])(${[...local.keys()].join('|')})\\b`, 'g'), (found) => local.get(found));
  }

  /** Brings the volumes up to date, and says whether all that the container needs is there. */
  mount(configMaps, secrets) {
    return (this.object.spec.volumes ?? []).every(({ name, configMap, secret }) => {
      mkdirSync(this.#folderOf(name), { recursive: true });
      if (!configMap && !secret) return true;
      const source = configMap ? configMaps.get(configMap.name) : secrets.get(secret.secretName);
      if (!source && !(configMap ?? secret).optional) return false;
      const version = source?.metadata.resourceVersion ?? '';
      if (this.#mounted.get(name) === version) return true;
      const content = (text) => (secret ? Buffer.from(text, 'base64') : this.#localise(text));
      const files = Object.entries(source?.data ?? {}).map(([key, text]) => [key, content(text)]);
      swapVolume(this.#folderOf(name), Object.fromEntries(files));
      this.#mounted.set(name, version);
      return true;
    });
  }

  start(moreArgs: string[]) {
    const args = this.container.args.map((arg) => this.#localise(arg));
    const env = Object.fromEntries(this.container.env.map(({ name, value }) => [name, value]));
    this.process = new Process(process.execPath, [METRICMETA, ...args, ...moreArgs], { env, cwd: this.#dir });
    this.starts++;
  }

  probe(kind: string) {
    const { port, path } = this.container[kind].httpGet;
    return fetch(this.url(port) + path).then(
      async (response) => (await response.arrayBuffer(), response.ok),
      () => false,
    );
  }

  /** The preStop pause is cut to one sync: no proxy needs time to forget this Pod. */
  async terminate() {
    await sleep(SYNC_MS);
    const graceMs = this.object.spec.terminationGracePeriodSeconds * 1000;
    const deadline = setTimeout(() => void this.process?.stop(), graceMs);
    await this.process?.stop('SIGTERM');
    clearTimeout(deadline);
  }
}

/** Plays scheduler and kubelet for one namespace: runs the Pods that the real controllers make, from their specs. */
export class Kubelet {
  /** Every Pod that was ever seen, by UID. */
  readonly pods = new Map<string, LocalPod>();
  /** While false, running Pods keep the ConfigMaps and Secrets that they have, as during a real kubelet's minute. */
  refreshesVolumes = true;
  readonly #cluster: Cluster;
  readonly #namespace: string;
  readonly #claimsDir = scratchDir('claims');
  #stopped = false;
  #loop?: Promise<void>;

  constructor(cluster: Cluster, namespace: string) {
    this.#cluster = cluster;
    this.#namespace = namespace;
  }

  async start() {
    const webhook = await startPortWebhook(this.#cluster, this.#namespace);
    this.#loop = (async () => {
      while (!this.#stopped) {
        // The next round tries again: a Pod may just have gone, or the API server be restarting.
        await this.#sync().catch(() => {});
        await sleep(SYNC_MS);
      }
      webhook.close().closeAllConnections();
    })();
  }

  async stop() {
    this.#stopped = true;
    await this.#loop;
  }

  /** The Pods that a Service of this container would route to. */
  endpoints(container: string) {
    return [...this.pods.values()].filter((pod) => pod.container.name === container && pod.ready && !pod.terminating);
  }

  #api(method: string, path: string, body?: object) {
    return this.#cluster.api(method, `/api/v1/namespaces/${this.#namespace}/${path}`, body);
  }

  async #sync() {
    const list = async (plural) => (await this.#api('GET', plural)).items;
    const byName = async (plural) => new Map((await list(plural)).map((item) => [item.metadata.name, item]));
    const objects = await list('pods');
    const [configMaps, secrets] = await Promise.all([byName('configmaps'), byName('secrets')]);
    for (const object of objects) {
      const { uid, name, deletionTimestamp } = object.metadata;
      if (!object.spec.nodeName) {
        await this.#api('POST', `pods/${name}/binding`, { metadata: { name }, target: { name: 'local' } });
      }
      const pod = this.pods.get(uid) ?? new LocalPod(object, this.#claimsDir);
      this.pods.set(uid, pod);
      pod.object = object;
      if (deletionTimestamp) await this.#remove(pod);
      else await this.#run(pod, configMaps, secrets);
    }
  }

  async #remove(pod: LocalPod) {
    pod.terminating ??= pod.terminate();
    if (pod.process?.alive) return;
    const preconditions = { uid: pod.object.metadata.uid };
    await this.#api('DELETE', `pods/${pod.name}`, { gracePeriodSeconds: 0, preconditions });
  }

  async #run(pod: LocalPod, configMaps, secrets) {
    const { spec, status } = pod.object;
    if (pod.process?.alive) {
      if (this.refreshesVolumes) pod.mount(configMaps, secrets);
    } else if (pod.mayStart && pod.mount(configMaps, secrets)) {
      // A kubeconfig stands in for the token that a real kubelet mounts.
      const hasToken = spec.automountServiceAccountToken !== false;
      const kubeconfig = hasToken && (await this.#cluster.kubeconfigOf(this.#namespace, spec.serviceAccountName));
      pod.start(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : []);
    }
    pod.ready = (await pod.probe('startupProbe')) && (await pod.probe('readinessProbe'));
    const reported = status.conditions?.find(({ type }) => type === 'Ready')?.status;
    if (reported !== (pod.ready ? 'True' : 'False')) {
      await this.#cluster.markPodRunning(this.#namespace, pod.name, { ready: pod.ready });
    }
  }
}
