/** A local copy of one collection: list, then watch, and list again after any error but 429. */
import { failuresOf, type Context } from '../context.ts';
import type { KubeObject } from '../decide/resource.ts';
import { backoffMs, pause } from '../loop.ts';
import { KubeError } from './client.ts';

const PAGE_SIZE = 250;
/** The server ends each watch after this long, so one that lasts much longer has silently died. */
const WATCH_SECONDS = 60;
const RELIST_MS = 15 * 60_000;
/** A watch that ends sooner than this counts as a failure, so that reconnecting backs off. */
const HEALTHY_MS = 5000;

interface Item {
  uid: string;
  resourceVersion: string;
}

export interface WatchOptions<Kept extends Item> {
  path: string;
  selectors?: { labelSelector?: string; fieldSelector?: string };
  /** What to keep of an object; nothing, if it counts as gone. */
  read: (object: KubeObject) => Kept | undefined;
  /** Called with neither after a list, or an attempt at one. */
  onChange: (before?: Kept, after?: Kept) => void;
}

interface Page {
  metadata: { resourceVersion: string; continue?: string };
  items: KubeObject[];
}

type WatchEvent =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: KubeObject }
  | { type: 'ERROR'; object: { code: number; message?: string; reason?: string } };

export class Watch<Kept extends Item> {
  /** By UID. */
  items = new Map<string, Kept>();
  /** Until it is `synced`, an empty `items` means nothing. After that it may be late, but never goes back in time. */
  state: 'listing' | 'failing' | 'synced' = 'listing';
  readonly #context: Context;
  readonly #options: WatchOptions<Kept>;

  constructor(context: Context, options: WatchOptions<Kept>) {
    this.#context = context;
    this.#options = options;
    void this.#run();
  }

  /** Takes in the answer to a write of ours, ahead of its watch event. */
  offer(object: KubeObject): void {
    if (this.items.has(object.metadata.uid)) this.#update(object);
  }

  async #run(): Promise<void> {
    const { clock, signal } = this.#context;
    let [version, listedAtMs, failures] = ['', -Infinity, 0];
    while (!signal.aborted) {
      const startMs = clock.steadyMs();
      try {
        if (startMs - listedAtMs > RELIST_MS) [version, listedAtMs] = [await this.#list(), startMs];
        version = await this.#follow(version);
      } catch (error) {
        if (signal.aborted) return;
        const code = error instanceof KubeError ? error.code : 0;
        // A list is the last thing that an overloaded server needs.
        if (code !== 429) listedAtMs = -Infinity;
        if (code !== 410) failuresOf(this.#context, 'watch')(error);
        if (this.state === 'listing') {
          this.state = 'failing';
          this.#options.onChange();
        }
      }
      failures = clock.steadyMs() - startMs < HEALTHY_MS ? failures + 1 : 0;
      await pause(backoffMs(failures), signal);
    }
  }

  async #list(): Promise<string> {
    const { kube, signal } = this.#context;
    const items = new Map<string, Kept>();
    let page: Page | undefined;
    do {
      const path = this.#path({ limit: PAGE_SIZE, continue: page?.metadata.continue });
      page = await kube.send<Page>('GET', path, { signal, timeoutMs: 60_000 });
      for (const item of page.items.flatMap((object) => this.#options.read(object) ?? [])) items.set(item.uid, item);
    } while (page.metadata.continue);
    this.items = items;
    this.state = 'synced';
    this.#options.onChange();
    return page.metadata.resourceVersion;
  }

  async #follow(resourceVersion: string): Promise<string> {
    const { kube, signal } = this.#context;
    const path = this.#path({ watch: true, allowWatchBookmarks: true, timeoutSeconds: WATCH_SECONDS, resourceVersion });
    for await (const event of kube.stream<WatchEvent>(path, { signal, timeoutMs: (WATCH_SECONDS + 10) * 1000 })) {
      if (event.type === 'ERROR') throw new KubeError(`GET ${path}: ${event.object.message}`, event.object.code);
      if (event.type !== 'BOOKMARK') this.#update(event.object, event.type === 'DELETED');
      resourceVersion = event.object.metadata.resourceVersion;
    }
    return resourceVersion;
  }

  #update(object: KubeObject, deleted = false): void {
    const { uid, resourceVersion } = object.metadata;
    const before = this.items.get(uid);
    if (!deleted && Number(before?.resourceVersion) >= Number(resourceVersion)) return;
    const after = deleted ? undefined : this.#options.read(object);
    if (after) this.items.set(uid, after);
    else this.items.delete(uid);
    if (before ?? after) this.#options.onChange(before, after);
  }

  #path(query: Record<string, string | number | boolean | undefined>): string {
    const search = new URLSearchParams();
    for (const [key, value] of Object.entries({ ...this.#options.selectors, ...query })) {
      if (value !== undefined) search.set(key, String(value));
    }
    return `${this.#options.path}?${search.toString()}`;
  }
}
