/** Leader election. A Lease does not fence, so each write of the leader's also names the version that it replaces. */
import { V1MicroTime } from '@kubernetes/client-node';
import { failuresOf, type Context } from '../context.ts';
import { Deadline } from '../deadline.ts';
import { pause } from '../loop.ts';
import { isKubeError } from './client.ts';
import { MANAGED_BY } from './paths.ts';

const DURATION_SECONDS = 10;
const RENEW_EVERY_MS = 2000;
/** A leader that has not renewed for this long stops, well before a standby takes over. */
const RENEW_DEADLINE_MS = 7000;
const RETRY_EVERY_MS = 1000;
/** How long to watch the Lease of a holder that is known to have died, in case we are wrong about that. */
const DEAD_HOLDER_MS = 3000;

interface Lease {
  metadata: { resourceVersion?: string };
  spec: { holderIdentity?: string; leaseDurationSeconds?: number; leaseTransitions?: number };
}

export interface Candidate {
  namespace: string;
  leaseName: string;
  identity: string;
  hasDied: (identity: string) => boolean;
}

export class Election {
  readonly #context: Context;
  readonly #candidate: Candidate;
  readonly #leases: string;
  #seen = { version: '', atMs: 0 };
  #term: Deadline | undefined;
  /** The last attempt reached the API server. */
  connected = false;

  constructor(context: Context, candidate: Candidate) {
    this.#context = context;
    this.#candidate = candidate;
    this.#leases = `/apis/coordination.k8s.io/v1/namespaces/${candidate.namespace}/leases`;
  }

  /** Campaigns until shutdown. Calls `lead` for each term, with a signal that aborts at its end. */
  async run(lead: (term: AbortSignal) => void): Promise<void> {
    const { clock, signal } = this.#context;
    while (!signal.aborted) {
      const startMs = clock.steadyMs();
      try {
        const holds = await this.#tryToHold();
        const leftMs = startMs + RENEW_DEADLINE_MS - clock.steadyMs();
        this.connected = true;
        if (!holds || leftMs <= 0) this.#term?.abort();
        else if (this.#leading) this.#term!.reset(leftMs);
        else lead((this.#term = new Deadline(leftMs, signal)).signal);
      } catch (error) {
        this.connected = isKubeError(error, 'Conflict', 'AlreadyExists');
        if (!this.connected && !signal.aborted) failuresOf(this.#context, 'lease')(error);
      }
      await pause(this.#leading && this.connected ? RENEW_EVERY_MS : RETRY_EVERY_MS, signal);
    }
    if (this.#term) await this.#release().catch(failuresOf(this.#context, 'lease'));
  }

  get #leading(): boolean {
    return this.#term?.signal.aborted === false;
  }

  async #tryToHold(): Promise<boolean> {
    const { kube, clock, signal } = this.#context;
    const { leaseName: name, identity } = this.#candidate;
    const request = { signal, timeoutMs: 3000 };
    const lease = await kube.find<Lease>(`${this.#leases}/${name}`, request);
    const renews = lease?.spec.holderIdentity === identity;
    if (lease && !renews && !this.#hasLapsed(lease)) return false;

    const now = new V1MicroTime(clock.wallMs());
    const leaseTransitions = lease ? (lease.spec.leaseTransitions ?? 0) + 1 : 0;
    const held = renews ? lease.spec : { holderIdentity: identity, acquireTime: now, leaseTransitions };
    const spec = { ...held, leaseDurationSeconds: DURATION_SECONDS, renewTime: now };
    const body = { metadata: lease?.metadata ?? { name, labels: MANAGED_BY }, spec };
    await kube.send(lease ? 'PUT' : 'POST', lease ? `${this.#leases}/${name}` : this.#leases, { ...request, body });
    return true;
  }

  /** Timed on our own clock from the last change that we saw, since the holder's clock may be off. */
  #hasLapsed({ metadata, spec }: Lease): boolean {
    const nowMs = this.#context.clock.steadyMs();
    if (metadata.resourceVersion !== this.#seen.version)
      this.#seen = { version: metadata.resourceVersion!, atMs: nowMs };
    if (!spec.holderIdentity) return true;
    const durationMs = (spec.leaseDurationSeconds ?? DURATION_SECONDS) * 1000;
    return nowMs - this.#seen.atMs >= (this.#candidate.hasDied(spec.holderIdentity) ? DEAD_HOLDER_MS : durationMs);
  }

  async #release(signal = AbortSignal.timeout(3000)): Promise<void> {
    const { kube } = this.#context;
    const path = `${this.#leases}/${this.#candidate.leaseName}`;
    const lease = await kube.find<Lease>(path, { signal });
    if (lease?.spec.holderIdentity !== this.#candidate.identity) return;
    try {
      await kube.send('PUT', path, { signal, body: { ...lease, spec: { ...lease.spec, holderIdentity: undefined } } });
    } catch (error) {
      // A renewal that the shutdown cut off may still have been stored.
      if (!isKubeError(error, 'Conflict')) throw error;
      await this.#release(signal);
    }
  }
}
