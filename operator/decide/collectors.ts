/** What is known of the collectors, and whether they run a given revision. */
import type { TenantStatus } from '../../contract/admin.ts';
import { tenantsOf, type PolicyFile } from './policy-file.ts';
import { waiting, type KubeObject, type Problem } from './resource.ts';

export interface CollectorPod {
  uid: string;
  name: string;
  resourceVersion: string;
  ip?: string;
  adminPort?: number;
  ready: boolean;
  terminating: boolean;
}

interface PodFields {
  spec?: { containers?: { ports?: { name?: string; containerPort: number }[] }[] };
  status?: { phase?: string; podIP?: string; conditions?: { type: string; status: string }[] };
}

/** A Pod that has ended is no collector any more. */
export function readPod(object: KubeObject): CollectorPod | undefined {
  const { spec, status = {} } = object as PodFields;
  const { uid, name, resourceVersion, deletionTimestamp } = object.metadata;
  if (status.phase === 'Succeeded' || status.phase === 'Failed') return undefined;
  const ports = spec?.containers?.flatMap((container) => container.ports ?? []);
  return {
    uid,
    name,
    resourceVersion,
    ip: status.podIP,
    adminPort: ports?.find((port) => port.name === 'admin')?.containerPort,
    ready: status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false,
    terminating: deletionTimestamp !== undefined,
  };
}

export interface Answer {
  revision: number;
  /** The newest policy format that it reads. */
  format: number;
  /** By DataID. */
  tenants: Map<number, TenantStatus>;
}

export interface Collector {
  pod: CollectorPod;
  /** Its last answer, unless that is too old to trust. */
  answer?: Answer;
  /** Why the last call failed. */
  trouble?: string;
}

/** A revision above the one that we wrote last is someone else's, and says nothing about ours. */
export function runs({ answer }: Collector, revision: number, latest: number): boolean {
  return answer !== undefined && answer.revision >= revision && answer.revision <= latest;
}

/** The DataIDs that collectors have from their own config. Only one that runs `file`, or no policy at all, can tell. */
export function configuredDataIds(answers: Answer[], file: PolicyFile): Set<number> | undefined {
  const ours = tenantsOf(file);
  const witnesses = answers.filter(({ revision }) => revision === file.revision || revision === 0);
  const dataIds = witnesses.flatMap(({ tenants }) => [...tenants.keys()].filter((dataId) => !ours.has(dataId)));
  return witnesses.length > 0 ? new Set(dataIds) : undefined;
}

/** A Pod with no address has no process yet, and will boot from the ConfigMap. */
export function started<Link extends Collector>(collectors: Link[]): Link[] {
  return collectors.filter(({ pod }) => pod.ip !== undefined);
}

/**
 * Why `revision` is not yet in force everywhere. Once it `wasInForce`, a collector that is down and takes no traffic
 * is no reason to say otherwise: every rolling update would turn every policy's Ready off and on.
 */
export function rolloutProblem(
  collectors: Collector[],
  revision: number,
  latest: number,
  wasInForce: boolean,
): Problem | undefined {
  const running = started(collectors);
  const isDown = ({ pod, answer }: Collector): boolean => !pod.ready && answer === undefined;
  if (running.every(isDown)) return waiting('NoCollectors', 'No collector is running');
  const behind = running.filter(
    (collector) => !runs(collector, revision, latest) && !(wasInForce && isDown(collector)),
  );
  if (behind.length === 0) return undefined;
  const named = behind.slice(0, 3).map(({ pod, trouble }) => (trouble ? `${pod.name} (${trouble})` : pod.name));
  const more = behind.length > named.length ? ` and ${behind.length - named.length} more` : '';
  return waiting('AwaitingCollectors', `Waiting for ${named.join(', ')}${more}`);
}
