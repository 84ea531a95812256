/** Writes each policy's status, and the Events that go with it. */
import { failuresOf, type Context } from './context.ts';
import { conditionOf } from './decide/conditions.ts';
import type { Policy } from './decide/policy.ts';
import { FIRST_PACE, report, type Pace, type Situation } from './decide/status.ts';
import { isKubeError } from './kube/client.ts';
import type { Events } from './kube/events.ts';
import type { Resources } from './kube/resources.ts';
import { inParallel } from './loop.ts';

function stateOf({ status, generation }: Policy): string {
  if (status.observedGeneration !== generation) return 'reconciling';
  if (conditionOf(status, 'Stalled')) return 'stalled';
  return conditionOf(status, 'Ready')?.status === 'True' ? 'ready' : 'reconciling';
}

export class Reporter {
  readonly #context: Context;
  readonly #policies: Resources<Policy>;
  readonly #events: Events;
  #paces = new Map<string, Pace>();

  constructor(context: Context, policies: Resources<Policy>, events: Events) {
    this.#context = context;
    this.#policies = policies;
    this.#events = events;
  }

  /** A round can take seconds, so each policy and its situation are looked up when its turn comes. */
  async reportAll(situationOf: (policy: Policy) => Situation | undefined): Promise<void> {
    const all = this.#policies.all();
    this.#paces = new Map(all.map(({ uid }) => [uid, this.#paces.get(uid) ?? FIRST_PACE]));
    await inParallel(8, all, async (listed) => {
      const policy = this.#policies.latest(listed);
      const situation = policy && situationOf(policy);
      if (situation) await this.#report(policy, situation);
    });
    this.#count(this.#policies.all());
  }

  async #report(policy: Policy, situation: Situation): Promise<void> {
    const { pace, status, notices } = report(policy, situation, this.#paces.get(policy.uid)!);
    try {
      if (status) await this.#policies.writeStatus(policy, status);
    } catch (error) {
      // The watch is about to bring the newer object, or its deletion.
      if (isKubeError(error, 'Conflict', 'NotFound')) return;
      // These concern one object or namespace. Anything else would fail for the rest too.
      if (isKubeError(error, 'Forbidden', 'Invalid')) return failuresOf(this.#context, 'status')(error);
      throw error;
    }
    this.#paces.set(policy.uid, pace);
    for (const notice of notices) this.#events.record(this.#policies.kind, policy, notice);
  }

  #count(policies: Policy[]): void {
    const { metrics, signal } = this.#context;
    if (signal.aborted) return;
    const byState = Map.groupBy(policies, stateOf);
    for (const state of ['ready', 'reconciling', 'stalled'])
      metrics.policies.set({ state }, byState.get(state)?.length ?? 0);
    metrics.throttledPolicies.set(policies.filter(({ status }) => conditionOf(status, 'Throttled')).length);
  }
}
