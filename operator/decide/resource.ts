/** What the operator needs to know of any custom resource. */
import type { Condition } from '../../contract/policy-kind.ts';

/** An object as the API server sends it. */
export interface KubeObject {
  metadata: {
    name: string;
    namespace: string;
    uid: string;
    resourceVersion: string;
    generation?: number;
    creationTimestamp: string;
    deletionTimestamp?: string;
    annotations?: Record<string, string>;
  };
  spec?: object;
  status?: object;
  data?: Record<string, string>;
}

export interface Resource {
  uid: string;
  namespace: string;
  name: string;
  generation: number;
  resourceVersion: string;
  createdAtMs: number;
  status: { observedGeneration?: number; conditions?: Condition[] };
}

/** Why a resource is not Ready. The same words serve its condition, its Event and the log. */
export interface Problem {
  reason: string;
  message: string;
  /** A person must act. Otherwise it passes by itself. */
  stalls: boolean;
}

export function stalled(reason: string, message: string): Problem {
  return { reason, message, stalls: true };
}

export function waiting(reason: string, message: string): Problem {
  return { reason, message, stalls: false };
}

export function resourceOf({ metadata }: KubeObject): Omit<Resource, 'status'> {
  const { uid, namespace, name, generation = 0, resourceVersion, creationTimestamp } = metadata;
  return { uid, namespace, name, generation, resourceVersion, createdAtMs: Date.parse(creationTimestamp) };
}

/** Creation times are whole seconds, so the order of writing breaks a tie. */
export function oldestFirst(a: Resource, b: Resource): number {
  return a.createdAtMs - b.createdAtMs || Number(a.resourceVersion) - Number(b.resourceVersion);
}
