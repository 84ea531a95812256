/** The conditions of any custom resource, and the Events that mark their transitions. */
import type { Condition } from '../../contract/policy-kind.ts';
import type { Problem, Resource } from './resource.ts';

export interface Cause {
  reason: string;
  message: string;
}

export interface Notice extends Cause {
  type: 'Normal' | 'Warning';
}

type Status = Resource['status'];

/** The API server refuses an Event with a longer note. */
const LONGEST_MESSAGE_BYTES = 1024;

export function clip(text: string, maxBytes = LONGEST_MESSAGE_BYTES): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(maxBytes));
  return text.slice(0, read);
}

export function kubeTime(timeMs: number): string {
  return new Date(timeMs).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function conditionOf(status: Status, type: string): Condition | undefined {
  return status.conditions?.find((condition) => condition.type === type);
}

const APPLIED = { reason: 'Applied', message: 'Every collector runs this generation' };

export function conditionsOf(resource: Resource, nowMs: number, problem?: Problem, throttle?: Cause): Condition[] {
  function condition(type: string, holds: boolean, { reason, message }: Cause): Condition {
    const status = holds ? 'True' : 'False';
    const before = conditionOf(resource.status, type);
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : kubeTime(nowMs);
    return {
      type,
      status,
      reason,
      message: clip(message),
      observedGeneration: resource.generation,
      lastTransitionTime,
    };
  }
  return [
    condition('Ready', problem === undefined, problem ?? APPLIED),
    ...(problem ? [condition(problem.stalls ? 'Stalled' : 'Reconciling', true, problem)] : []),
    ...(throttle ? [condition('Throttled', true, throttle)] : []),
  ];
}

/** Reconciling gives none: it comes with every change and mostly passes at once. */
export function transitions(before: Status, after: Status): Notice[] {
  return (after.conditions ?? []).flatMap(({ type, status, reason, message, observedGeneration }): Notice[] => {
    const old = conditionOf(before, type);
    const isNews = old?.reason !== reason || old.observedGeneration !== observedGeneration;
    if (status !== 'True' || type === 'Reconciling' || !isNews) return [];
    return [{ type: type === 'Ready' ? 'Normal' : 'Warning', reason, message }];
  });
}
