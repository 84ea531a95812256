/** Writes the status of each resource of one kind, and the Events that go with it. */
import type { Gauge } from 'prom-client';
import { failuresOf, type Context } from './context.ts';
import { conditionOf } from './decide/conditions.ts';
import type { Resource } from './decide/resource.ts';
import { FIRST_PACE, type Pace, type Report } from './decide/status.ts';
import { isKubeError } from './kube/client.ts';
import type { Events } from './kube/events.ts';
import type { Resources } from './kube/resources.ts';
import { inParallel } from './loop.ts';

function stateOf({ status, generation }: Resource): string {
  if (status.observedGeneration !== generation) return 'reconciling';
  if (conditionOf(status, 'Stalled')) return 'stalled';
  return conditionOf(status, 'Ready')?.status === 'True' ? 'ready' : 'reconciling';
}

type Gauges = [byState: Gauge<'state'>, throttled: Gauge];

export class Reporter<Kept extends Resource> {
  readonly #context: Context;
  readonly #resources: Resources<Kept>;
  readonly #events: Events;
  readonly #gauges: Gauges;
  #paces = new Map<string, Pace>();

  constructor(context: Context, resources: Resources<Kept>, events: Events, gauges: Gauges) {
    this.#context = context;
    this.#resources = resources;
    this.#events = events;
    this.#gauges = gauges;
  }

  /** A round can take seconds, so each resource is looked up and judged when its turn comes. */
  async reportAll(reportOn: (resource: Kept, pace: Pace) => Report | undefined): Promise<void> {
    const all = this.#resources.all();
    this.#paces = new Map(all.map(({ uid }) => [uid, this.#paces.get(uid) ?? FIRST_PACE]));
    await inParallel(8, all, async (listed) => {
      const resource = this.#resources.latest(listed);
      const report = resource && reportOn(resource, this.#paces.get(resource.uid)!);
      if (report) await this.#write(resource, report);
    });
    this.#count(this.#resources.all());
  }

  async #write(resource: Kept, { pace, status, notices }: Report): Promise<void> {
    try {
      if (status) await this.#resources.writeStatus(resource, status);
    } catch (error) {
      // The watch is about to bring the newer object, or its deletion.
      if (isKubeError(error, 'Conflict', 'NotFound')) return;
      // These concern one object or namespace. Anything else would fail for the rest too.
      if (isKubeError(error, 'Forbidden', 'Invalid')) return failuresOf(this.#context, 'status')(error);
      throw error;
    }
    this.#paces.set(resource.uid, pace);
    for (const notice of notices) this.#events.record(this.#resources.kind, resource, notice);
  }

  #count(resources: Kept[]): void {
    if (this.#context.signal.aborted) return;
    const [byState, throttled] = this.#gauges;
    const groups = Map.groupBy(resources, stateOf);
    for (const state of ['ready', 'reconciling', 'stalled']) byState.set({ state }, groups.get(state)?.length ?? 0);
    throttled.set(resources.filter(({ status }) => conditionOf(status, 'Throttled')).length);
  }
}
