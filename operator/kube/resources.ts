/** All custom resources of one kind in the watched namespaces. */
import type { ResourceKind } from '../../contract/policy-kind.ts';
import type { Context } from '../context.ts';
import type { Resource, KubeObject } from '../decide/resource.ts';
import { resourcePath } from './paths.ts';
import { Watch, type WatchOptions } from './watch.ts';

export interface Scope {
  namespaces: string[] | 'all';
  labelSelector?: string;
}

export class Resources<Kept extends Resource> {
  readonly kind: ResourceKind;
  readonly #context: Context;
  /** By namespace, or one for all of them. */
  readonly #watches = new Map<string | undefined, Watch<Kept>>();

  constructor(
    context: Context,
    kind: ResourceKind,
    scope: Scope,
    handlers: Pick<WatchOptions<Kept>, 'read' | 'onChange'>,
  ) {
    this.kind = kind;
    this.#context = context;
    const selectors = { labelSelector: scope.labelSelector };
    for (const namespace of scope.namespaces === 'all' ? [undefined] : new Set(scope.namespaces)) {
      this.#watches.set(namespace, new Watch(context, { path: resourcePath(kind, namespace), selectors, ...handlers }));
    }
  }

  /** Some namespace's first list has neither come nor failed. */
  get listing(): boolean {
    return this.#watches.values().some((watch) => watch.state === 'listing');
  }

  /** Tells which namespaces have not been listed as of now. One that is not watched is known to have nothing. */
  unsynced(): (namespace: string) => boolean {
    const unsynced = new Set(
      this.#watches.keys().filter((namespace) => this.#watches.get(namespace)!.state !== 'synced'),
    );
    return (namespace) => unsynced.has(undefined) || unsynced.has(namespace);
  }

  all(): Kept[] {
    return [...this.#watches.values().flatMap((watch) => watch.items.values())];
  }

  latest({ namespace, uid }: Resource): Kept | undefined {
    return this.#watchOf(namespace)?.items.get(uid);
  }

  /** Replaces the whole status. Fails with `Conflict` if the object has changed since we saw it. */
  async writeStatus({ namespace, name, resourceVersion }: Resource, status: object): Promise<void> {
    const { kube, signal } = this.#context;
    const body = [
      { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
      { op: 'add', path: '/status', value: status },
    ];
    const path = `${resourcePath(this.kind, namespace)}/${name}/status`;
    const written = await kube.send<KubeObject>('PATCH', path, { signal, body });
    this.#watchOf(namespace)?.offer(written);
  }

  #watchOf(namespace: string): Watch<Kept> | undefined {
    return this.#watches.get(undefined) ?? this.#watches.get(namespace);
  }
}
