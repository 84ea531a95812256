import { describe, expect, it } from 'vitest';
import { stalled } from '../../../operator/decide/resource.ts';
import { FIRST_PACE, report } from '../../../operator/decide/status.ts';
import { assertStatusInvariants, conditionOf } from '../../support/cluster-operator.ts';

const METADATA = { documented: 3, quota_used: 3, quota: 1000, filter_used: 3, filter_capacity: 1000 };

function collector({ revision = 5, metadata = {}, ...tenant } = {}) {
  const tenants = new Map([[1, { dataid: 1, metadata: { ...METADATA, ...metadata }, ...tenant }]]);
  return { pod: { name: 'c', ip: '127.0.0.1', ready: true }, answer: { revision, tenants } };
}

const down = (ready: boolean) => ({ pod: { name: 'down', ip: '127.0.0.1', ready }, trouble: 'does not answer' });

/** One policy, reported on once a second. */
class Reported {
  policy = { generation: 1, spec: { dataID: 1 }, status: {} };
  pace = FIRST_PACE;
  nowMs = 0;
  writes = 0;
  notices = [];

  get status() {
    return this.policy.status;
  }

  tick(collectors, situation = {}) {
    const verdict = { generation: this.policy.generation, revision: 5 };
    const defaults = { verdict, collectors, cleans: {}, latestRevision: 6, nowMs: (this.nowMs += 1000) };
    const { pace, status, notices } = report(this.policy, { ...defaults, ...situation }, this.pace);
    this.pace = pace;
    this.notices.push(...notices.map((notice) => notice.reason));
    if (status) [this.policy.status, this.writes] = [status, this.writes + 1];
    assertStatusInvariants({ metadata: this.policy, status: this.status });
    return this;
  }

  repeat(seconds: number, collectorsAt) {
    for (let second = 0; second < seconds; second++) this.tick(collectorsAt(second));
    return this;
  }
}

describe('Ready', () => {
  const unstarted = { pod: { name: 'pending', ready: false } };
  const cases = [
    {
      name: 'when all run the revision or a later one',
      collectors: [collector(), collector({ revision: 6 })],
      want: 'Applied 2/2',
    },
    {
      name: 'not while one is behind',
      collectors: [collector(), collector({ revision: 4 })],
      want: 'AwaitingCollectors 1/2',
    },
    {
      name: "not on someone else's revision",
      collectors: [collector({ revision: 70 })],
      want: 'AwaitingCollectors 0/1',
    },
    { name: 'not with no collectors', collectors: [], want: 'NoCollectors 0/0' },
    { name: 'not while one is down', collectors: [collector(), down(false)], want: 'AwaitingCollectors 1/2' },
    { name: 'despite a Pod that has not started', collectors: [collector(), unstarted], want: 'Applied 1/2' },
    { name: 'still, while one restarts', wasReady: true, collectors: [collector(), down(false)], want: 'Applied 1/2' },
    {
      name: 'no longer, if one takes traffic unseen',
      wasReady: true,
      collectors: [collector(), down(true)],
      want: 'AwaitingCollectors 1/2',
    },
    { name: "not before the change's Clean", collectors: [collector()], cleans: { 1: 5 }, want: 'Cleaning 1/1' },
  ];
  for (const { name, wasReady, collectors, cleans = {}, want } of cases) {
    it(name, () => {
      const reported = wasReady ? new Reported().tick([collector()]) : new Reported();
      reported.tick(collectors, { cleans });
      expect(`${conditionOf(reported, 'Ready').reason} ${reported.status.collectors}`).toBe(want);
    });
  }

  it('keeps its transition time through a new generation', () => {
    const reported = new Reported().tick([collector()]);
    reported.policy.generation++;
    expect(conditionOf(reported.tick([collector()]), 'Ready').lastTransitionTime).toBe('1970-01-01T00:00:01Z');
    expect(reported.notices).toEqual(['Applied', 'Applied']);
  });
});

describe('figures', () => {
  it('come from the busiest collector, and from the catalog where there is one', () => {
    const refusal = (at: string) => ({ by: 'mimir', reason: 'http_400', message: 'é'.repeat(2000), at });
    const { status } = new Reported().tick([
      collector({ metadata: { quota_used: 70 }, last_refusal: refusal('2030-01-01T00:00:09.500Z') }),
      collector({ catalog: { entries: 40, conflicts: 2 }, last_refusal: refusal('2030-01-01T00:00:01Z') }),
    ]);
    expect(status).toMatchObject({ metricsDocumented: 40, conflicts: 2, quota: { used: 70, limit: 1000 } });
    expect(status.lastRefusal).toMatchObject({ at: '2030-01-01T00:00:09Z', message: 'é'.repeat(512) });
  });

  it('are kept from a policy that does not hold the DataID', () => {
    const verdict = { generation: 1, problem: stalled('DataIDConflict', 'taken') };
    const { status } = new Reported().tick([collector({ metadata: { throttled: 'dataid_circuit' } })], { verdict });
    expect(Object.keys(status)).toEqual(['observedGeneration', 'conditions']);
    expect(status.conditions.map((condition) => condition.type)).toEqual(['Ready', 'Stalled']);
  });

  it('C34: cause no write while they wobble and a refusal repeats', () => {
    const steady = (second: number) => [
      collector({
        metadata: { quota_used: second % 60 },
        series: { active: 990 + (second % 7), limit: 1000, top_metrics: [{ metric: 'flood', series: 900 + second }] },
        last_refusal: {
          by: 'collector',
          reason: 'series',
          message: `${second}`,
          at: new Date(second * 1000).toISOString(),
        },
      }),
    ];
    expect(new Reported().repeat(299, steady).writes).toBe(1);
  });

  it('are written about once a minute while they keep moving, and end exact', () => {
    const reported = new Reported().repeat(600, (second) => [collector({ metadata: { documented: second } })]);
    expect(reported.writes).toBeLessThan(17);
    expect(reported.repeat(60, () => [collector({ metadata: { documented: 600 } })]).status.metricsDocumented).toBe(
      600,
    );
  });
});

describe('Throttled', () => {
  const throttled = collector({ metadata: { throttled: 'dataid_circuit' } });

  it('holds through the start of each quota window, and leaves Ready alone', () => {
    const reported = new Reported().repeat(300, (second) => [second % 60 < 50 ? throttled : collector()]);
    expect([reported.writes, reported.notices]).toEqual([1, ['Applied', 'QuotaExceeded']]);
    expect(
      conditionOf(
        reported.repeat(10, () => [collector()]),
        'Throttled',
      ),
    ).toBeUndefined();
  });

  it('ends at once when an edit ends it', () => {
    const reported = new Reported().tick([throttled]);
    reported.policy.generation++;
    expect(conditionOf(reported.tick([collector()]), 'Throttled')).toBeUndefined();
  });
});
