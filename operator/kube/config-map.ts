/** One key of a ConfigMap that only we should write. */
import type { Context } from '../context.ts';
import type { KubeObject } from '../decide/resource.ts';
import { corePath, MANAGED_BY } from './paths.ts';
import { Watch } from './watch.ts';

export class ConfigMapKey {
  readonly name: string;
  readonly #context: Context;
  readonly #namespace: string;
  readonly #key: string;
  #object: KubeObject | undefined;
  #sent: string | undefined;
  #inDoubt = true;

  /** `onForeignChange` is called when someone else may have edited or deleted it. */
  constructor(context: Context, namespace: string, name: string, key: string, onForeignChange: () => void) {
    this.name = name;
    this.#context = context;
    this.#namespace = namespace;
    this.#key = key;
    new Watch(context, {
      path: corePath(namespace, 'configmaps'),
      selectors: { fieldSelector: `metadata.name=${name}` },
      read: ({ metadata: { uid, resourceVersion }, data }) => ({
        uid,
        resourceVersion,
        isOurs: this.#sent !== undefined && data?.[key] === this.#sent,
      }),
      onChange: (_, after) => {
        if (after?.isOurs) return;
        this.#inDoubt = true;
        onForeignChange();
      },
    });
  }

  /** What the API server has. It comes from a request, never from a watch, which might lag. */
  async read(): Promise<string | undefined> {
    const { kube, signal } = this.#context;
    if (this.#inDoubt) {
      this.#inDoubt = false;
      await this.#settle(kube.find(corePath(this.#namespace, 'configmaps', this.name), { signal }));
    }
    return this.#object?.data?.[this.#key];
  }

  /** Fails with `Conflict` or `AlreadyExists` if someone has written since `read`. */
  async write(text: string): Promise<void> {
    const { kube, signal } = this.#context;
    const old = this.#object;
    if (old?.data?.[this.#key] === text) return;
    const metadata = { name: this.name, labels: MANAGED_BY, ...old?.metadata };
    const body = { metadata, data: { ...old?.data, [this.#key]: text } };
    const path = corePath(this.#namespace, 'configmaps', old && this.name);
    this.#sent = text;
    await this.#settle(kube.send(old ? 'PUT' : 'POST', path, { signal, body }));
  }

  async #settle(request: Promise<KubeObject | undefined>): Promise<void> {
    try {
      this.#object = await request;
    } catch (error) {
      this.#inDoubt = true;
      throw error;
    }
  }
}
