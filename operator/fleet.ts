/** The collectors: one link for each Pod. */
import type { AdminToken } from './admin-token.ts';
import { CollectorLink, type Published } from './collector-link.ts';
import type { Context } from './context.ts';
import { readPod, runs, type Answer, type CollectorPod } from './decide/collectors.ts';
import { corePath } from './kube/paths.ts';
import { Watch } from './kube/watch.ts';

export interface FleetOptions {
  namespace: string;
  labelSelector: string;
  token: AdminToken;
  /** Something may have changed: a Pod, or a collector's answer. */
  onNews: () => void;
}

export class Fleet {
  readonly #context: Context;
  readonly #options: FleetOptions;
  readonly #pods: Watch<CollectorPod>;
  /** By Pod UID. */
  readonly #links = new Map<string, CollectorLink>();
  #published: Published | undefined;

  constructor(context: Context, options: FleetOptions) {
    this.#context = context;
    this.#options = options;
    this.#pods = new Watch(context, {
      path: corePath(options.namespace, 'pods'),
      selectors: { labelSelector: options.labelSelector },
      read: readPod,
      onChange: () => this.#matchPods(),
    });
    context.signal.addEventListener('abort', () => this.#links.forEach((link) => link.close()));
  }

  /** The first list of Pods, or the first call to one, is under way. Both have deadlines. */
  get surveying(): boolean {
    return this.#pods.state === 'listing' || this.#links.values().some((link) => !link.asked);
  }

  /** Every Pod is known and has been called. Before that, nothing can be said about "every collector". */
  get surveyed(): boolean {
    return this.#pods.state === 'synced' && !this.surveying;
  }

  get answers(): Answer[] {
    return this.collectors.flatMap(({ answer }) => answer ?? []);
  }

  /** In order of name. A Pod that is being deleted counts for as long as it answers. */
  get collectors(): CollectorLink[] {
    const isGone = ({ pod, answer, trouble }: CollectorLink): boolean => pod.terminating && (!answer || !!trouble);
    return [...this.#links.values()]
      .filter((link) => !isGone(link))
      .sort((a, b) => a.pod.name.localeCompare(b.pod.name));
  }

  /** The last revision that was published; 0 before the first. */
  get revision(): number {
    return this.#published?.revision ?? 0;
  }

  /** Resolves when the collectors that were answering have had their push. */
  async publish(published: Published): Promise<void> {
    if (published.revision === this.#published?.revision) return;
    this.#published = published;
    await Promise.all(this.collectors.filter((link) => link.trouble === undefined).map((link) => link.sync()));
  }

  #matchPods(): void {
    const { token } = this.#options;
    if (this.#context.signal.aborted) return;
    for (const [uid, link] of this.#links) {
      const pod = this.#pods.items.get(uid);
      // A change of readiness may be a restart, after which the last answer means nothing.
      if (pod && pod.ip === link.pod.ip && pod.ready === link.pod.ready) {
        link.pod = pod;
        continue;
      }
      link.close();
      this.#links.delete(uid);
    }
    for (const [uid, pod] of this.#pods.items) {
      if (this.#links.has(uid)) continue;
      this.#links.set(
        uid,
        new CollectorLink(this.#context, pod, {
          token,
          published: () => this.#published,
          onPolled: () => this.#tell(),
        }),
      );
    }
    this.#tell();
  }

  #tell(): void {
    const { metrics, signal } = this.#context;
    if (signal.aborted) return;
    const { collectors, revision } = this;
    const current = collectors.filter((collector) => runs(collector, revision, revision)).length;
    metrics.collectors.set({ state: 'current' }, current);
    metrics.collectors.set({ state: 'behind' }, collectors.length - current);
    this.#options.onNews();
  }
}
