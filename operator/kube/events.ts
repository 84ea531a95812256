/** Events are a courtesy: they are sent in the background, and one that fails is dropped. */
import { randomBytes } from 'node:crypto';
import { V1MicroTime } from '@kubernetes/client-node';
import { API_VERSION, GROUP, type ResourceKind } from '../../contract/policy-kind.ts';
import { failuresOf, type Context } from '../context.ts';
import { clip, type Notice } from '../decide/conditions.ts';
import type { Resource } from '../decide/resource.ts';

const MOST_QUEUED = 5000;

export class Events {
  readonly #context: Context;
  readonly #instance: string;
  #queued = 0;
  #last = Promise.resolve();

  constructor(context: Context, instance: string) {
    this.#context = context;
    this.#instance = clip(instance, 128);
  }

  record({ kind }: ResourceKind, { namespace, name, uid }: Resource, { type, reason, message }: Notice): void {
    const { kube, log, clock, signal } = this.#context;
    log[type === 'Normal' ? 'info' : 'warn']({ kind, namespace, name, reason }, message);
    if (this.#queued >= MOST_QUEUED) return;
    const body = {
      metadata: { name: `${name.slice(0, 230).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}` },
      regarding: { apiVersion: API_VERSION, kind, namespace, name, uid },
      eventTime: new V1MicroTime(clock.wallMs()),
      reportingController: `${GROUP}/operator`,
      reportingInstance: this.#instance,
      action: 'Reconcile',
      type,
      reason,
      note: clip(message),
    };
    this.#queued++;
    this.#last = this.#last.then(async () => {
      try {
        await kube.send('POST', `/apis/events.k8s.io/v1/namespaces/${namespace}/events`, { signal, body });
      } catch (error) {
        if (!signal.aborted) failuresOf(this.#context, 'event')(error);
      }
      this.#queued--;
    });
  }
}
