/** One-shot calls that every collector must answer: Cleans and purges. All are safe to repeat. */
import { hash } from 'node:crypto';
import type { CleanRequest, PurgeRequest } from '../../contract/admin.ts';
import { HANDOVER_FORMAT } from '../../contract/config.ts';
import { ALL_DATAIDS } from './cleans.ts';
import { runs, started, type Collector } from './collectors.ts';
import type { Ledger } from './ledger.ts';
import type { Plan } from './plan.ts';
import type { Policy } from './policy.ts';

export interface Errand {
  /** The same for the same errand, and for no other. */
  key: string;
  /** A collector on an older revision would act by the old rules. */
  revision: number;
  call: { route: 'clean'; body: CleanRequest } | { route: 'purge'; body: PurgeRequest };
}

const LONGEST_REQUEST = 512;

export function requestKey({ uid, cleanRequest = '' }: Policy): string {
  return `${uid}/${cleanRequest.length > LONGEST_REQUEST ? hash('sha256', cleanRequest) : cleanRequest}`;
}

const cleanKey = (dataId: string, revision: number): string => `clean/${dataId}/${revision}`;
const purgeKey = (dataId: string, revision: number): string => `purge/${dataId}/${revision}`;

/** A policy that does not hold its DataID has no revision, and so cannot clean someone else's. */
function* requestedCleans({ verdicts }: Plan, policies: Policy[]): Generator<Errand> {
  for (const policy of policies) {
    const { generation, revision } = verdicts.get(policy.uid) ?? {};
    const asks = policy.cleanRequest !== undefined && policy.cleanRequest !== policy.status.lastHandledClean;
    if (!asks || generation !== policy.generation || revision === undefined) continue;
    const key = requestKey(policy);
    yield { key, revision, call: { route: 'clean', body: { token: key, dataid: policy.spec.dataID } } };
  }
}

function* owedErrands({ ledger, verdicts }: Plan): Generator<Errand> {
  for (const [dataId, revision] of Object.entries(ledger.cleans)) {
    const uid = ledger.claims[dataId]?.policy ?? ledger.defaults?.policy ?? 'deleted';
    // The generation alone would not do, as a change of the defaults policy leaves it as it is.
    const token = `${uid}@${verdicts.get(uid)?.generation ?? 0}.${revision}`;
    const dataid = dataId === ALL_DATAIDS ? undefined : Number(dataId);
    yield { key: cleanKey(dataId, revision), revision, call: { route: 'clean', body: { token, dataid } } };
  }
  for (const [dataId, { purging, revision }] of Object.entries(ledger.claims)) {
    if (purging)
      yield { key: purgeKey(dataId, revision), revision, call: { route: 'purge', body: { dataid: Number(dataId) } } };
  }
}

export function errandsOf(plan: Plan, policies: Policy[]): Errand[] {
  return [...requestedCleans(plan, policies), ...owedErrands(plan)];
}

/** Whom to call; nobody until all are ready for it. A collector that has not started has data to purge, but no filter. */
export function audienceOf<Link extends Collector>(
  { call, revision }: Errand,
  collectors: Link[],
  latest: number,
): Link[] {
  const audience = call.route === 'purge' ? collectors : started(collectors);
  // One that keeps no record of a purge would repeat it once upgraded, on the new owner's data.
  const isAble = ({ answer }: Collector): boolean => call.route !== 'purge' || answer!.format >= HANDOVER_FORMAT;
  return audience.every((collector) => runs(collector, revision, latest) && isAble(collector)) ? audience : [];
}

export function withoutDoneErrands(ledger: Ledger, isDone: (key: string) => boolean): Ledger {
  const cleans = Object.entries(ledger.cleans).filter(([dataId, revision]) => !isDone(cleanKey(dataId, revision)));
  const claims = { ...ledger.claims };
  let { handovers } = ledger;
  for (const [dataId, { purging, ...claim }] of Object.entries(claims)) {
    if (!purging || !isDone(purgeKey(dataId, claim.revision))) continue;
    claims[dataId] = claim;
    handovers = { ...handovers, [dataId]: claim.revision };
  }
  return { ...ledger, claims, cleans: Object.fromEntries(cleans), handovers };
}
