/**
 * The digests in the Secrets that policies name. Watching takes the right to list every Secret, so each is read by
 * name: at once when a policy changes, and again every few seconds. Tokens themselves are not kept.
 */
import { tokenDigest } from '../../contract/tokens.ts';
import { failuresOf, type Context } from '../context.ts';
import type { Policy } from '../decide/policy.ts';
import type { KubeObject } from '../decide/resource.ts';
import { secretNames, tokenIn, type SecretLookup, type SecretState } from '../decide/tokens.ts';
import { inParallel, Loop, pause } from '../loop.ts';
import type { KubeError } from './client.ts';
import { corePath } from './paths.ts';

const REREAD_MS = 4000;
const ROUND_MS = 1000;
/** For this long after failures begin, the last answer stands, and no condition changes. */
const GRACE_MS = 30_000;

interface Entry {
  namespace: string;
  path: string;
  state: SecretState;
  /** Equal for equal states. */
  version?: string;
  /** Reads that a policy's change has asked for, and how many of them the state is newer than. */
  asked: number;
  answered: number;
  dueAtMs: number;
  failingSinceMs?: number;
  reading?: Promise<void>;
}

/** The keys of a Secret that hold a token. */
export function secretTokens({ data = {} }: KubeObject): Map<string, string> {
  const tokens = new Map<string, string>();
  for (const [key, value] of Object.entries(data)) {
    const token = tokenIn(Buffer.from(value, 'base64').toString());
    if (token !== undefined) tokens.set(key, token);
  }
  return tokens;
}

function versionOf(secret: KubeObject | undefined): string {
  return secret?.metadata.resourceVersion ?? 'missing';
}

function stateOf(secret: KubeObject | undefined): SecretState {
  if (secret === undefined || secret.metadata.deletionTimestamp !== undefined) return { is: 'missing' };
  const digests = secretTokens(secret)
    .entries()
    .map(([key, token]) => [key, tokenDigest(token)] as const);
  return { is: 'read', digests: new Map(digests) };
}

export class Secrets {
  readonly #context: Context;
  readonly #onChange: () => void;
  readonly #urgent: Loop;
  /** By path. */
  #entries = new Map<string, Entry>();
  #generations = new Map<string, number>();

  constructor(context: Context, readsPerSecond: number, onChange: () => void) {
    this.#context = context;
    this.#onChange = onChange;
    const { clock, signal } = context;
    const chosen = (isChosen: (entry: Entry) => boolean): Entry[] =>
      inTurns([...this.#entries.values().filter(isChosen)]);
    const readAsked = (): Promise<void> => this.#readAll(chosen((entry) => entry.asked > entry.answered));
    const readDue = async (): Promise<void> => {
      const due = chosen((entry) => entry.dueAtMs <= clock.steadyMs()).slice(0, readsPerSecond);
      // The time that the reads take is part of the round.
      await Promise.all([this.#readAll(due), pause(ROUND_MS, signal)]);
    };
    this.#urgent = new Loop(readAsked, REREAD_MS, signal, failuresOf(context, 'secret'));
    new Loop(readDue, 0, signal, failuresOf(context, 'secret'));
  }

  readonly lookup: SecretLookup = (namespace, name) => {
    const entry = this.#entries.get(corePath(namespace, 'secrets', name));
    return entry === undefined || entry.asked > entry.answered ? { is: 'pending' } : entry.state;
  };

  /** Follows the Secrets of these policies and no others. Resolves when those of changed policies have been read. */
  async follow(policies: Policy[]): Promise<void> {
    const entries = new Map<string, Entry>();
    let asked = false;
    for (const policy of policies) {
      const changed = this.#generations.get(policy.uid) !== policy.generation;
      for (const path of secretNames(policy).map((name) => corePath(policy.namespace, 'secrets', name))) {
        const entry = entries.get(path) ?? this.#entries.get(path) ?? newEntry(policy.namespace, path);
        entries.set(path, entry);
        if (changed) entry.asked++;
        asked ||= changed;
      }
    }
    this.#entries = entries;
    this.#generations = new Map(policies.map((policy) => [policy.uid, policy.generation]));
    if (asked) await this.#urgent.kick();
  }

  /** One read of a Secret at a time, so that an older answer cannot overtake a newer. */
  #readAll(entries: Entry[]): Promise<void> {
    return inParallel(8, entries, (entry) => {
      entry.reading = Promise.resolve(entry.reading).then(() => this.#read(entry));
      return entry.reading;
    });
  }

  /** Polls go to the API server's cache, which spares etcd. That may lag, so only etcd is believed about a change. */
  async #fetch({ path, asked, answered, version }: Entry): Promise<KubeObject | undefined> {
    const { kube, signal } = this.#context;
    const request = { signal, timeoutMs: 5000 };
    if (asked === answered) {
      const cached = await kube.find<KubeObject>(`${path}?resourceVersion=0`, request);
      if (versionOf(cached) === version) return cached;
    }
    return kube.find(path, request);
  }

  async #read(entry: Entry): Promise<void> {
    const { clock, signal } = this.#context;
    const { asked, answered, version } = entry;
    try {
      const secret = await this.#fetch(entry);
      entry.version = versionOf(secret);
      if (entry.version !== version) entry.state = stateOf(secret);
      entry.failingSinceMs = undefined;
    } catch (error) {
      if (signal.aborted) return;
      if (entry.failingSinceMs === undefined) failuresOf(this.#context, 'secret')(error);
      entry.failingSinceMs ??= clock.steadyMs();
      if (entry.state.is === 'pending' || clock.steadyMs() - entry.failingSinceMs > GRACE_MS) {
        const { code } = error as KubeError;
        entry.version = code === 0 ? 'no answer' : `status ${code}`;
        entry.state = { is: 'unreadable', cause: entry.version, forbidden: code === 403 };
      }
    }
    entry.answered = asked;
    // A policy is often applied a moment before its Secret, and someone is waiting for it.
    entry.dueAtMs = clock.steadyMs() + (entry.state.is === 'missing' ? 0 : REREAD_MS);
    if (entry.version !== version || asked !== answered) this.#onChange();
  }
}

function newEntry(namespace: string, path: string): Entry {
  return { namespace, path, state: { is: 'pending' }, asked: 0, answered: 0, dueAtMs: Number.MAX_SAFE_INTEGER };
}

/** Namespaces take turns, so that one with very many Secrets does not delay another's revocation. */
function inTurns(entries: Entry[]): Entry[] {
  const queues = Map.groupBy(
    entries.toSorted((a, b) => a.dueAtMs - b.dueAtMs),
    (entry) => entry.namespace,
  );
  const turns = [...queues.values()].flatMap((queue) => queue.map((entry, turn) => ({ entry, turn })));
  return turns.sort((a, b) => a.turn - b.turn).map(({ entry }) => entry);
}
