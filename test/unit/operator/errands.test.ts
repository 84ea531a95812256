import { describe, expect, it } from 'vitest';
import { cleanRequestSchema } from '../../../contract/admin.ts';
import { audienceOf, errandsOf } from '../../../operator/decide/errands.ts';
import { World } from './world.ts';

const bodies = (world: World) => errandsOf(world.reconcile().plan, world.policies).map((errand) => errand.call.body);
const asking = (request: string) => ({ annotations: { 'metricmeta.dev/clean': request } });

describe('a change', () => {
  const cases = [
    { name: 'that unblocks', own: [{ blocked: true }, {}], want: [1] },
    { name: 'that blocks', own: [{}, { blocked: true }], want: [] },
    { name: 'that unblocks a metric', own: [{ blockedMetrics: ['a', 'b'] }, { blockedMetrics: ['a'] }], want: [1] },
    { name: 'of the filter', own: [{}, { bloom: { capacity: 5 } }], want: [1] },
    { name: 'that spells out the size in force', own: [{}, { bloom: { capacity: 100_000 } }], want: [] },
    { name: 'of a quota', own: [{}, { limits: { maxUpdates: 5 } }], want: [] },
    { name: 'of a quota from 0', defaults: [{ dataIDLimits: [{ dataID: 1, maxUpdates: 0 }] }, {}], want: [1] },
    {
      name: 'of the blacklist, for a DataID with no policy too',
      defaults: [{ blockedDataIDs: [1, 7] }, {}],
      want: [1, 7],
    },
    {
      name: 'that leaves it blacklisted',
      own: [{ blocked: true }, {}],
      defaults: Array(2).fill({ blockedDataIDs: [1] }),
      want: [],
    },
    { name: 'of the default filter', defaults: [{}, { bloom: { errorRate: 0.01 } }], want: [1] },
  ];
  for (const { name, own = [{}, {}], defaults = [{}, {}], want } of cases) {
    it(`${name} cleans ${want.join(' and ') || 'nothing'}`, () => {
      const world = new World();
      for (const step of [0, 1])
        world
          .apply('a/p', { dataID: 1, ...own[step] })
          .apply('ops/defaults', defaults[step])
          .reconcile();
      expect(bodies(world).map((body) => body.dataid)).toEqual(want);
    });
  }

  it('of the defaults gets a new token each time', () => {
    const world = new World().apply('a/p', { dataID: 1 }).reconcile();
    const tokens = [1, 2].map((capacity) => bodies(world.apply('ops/defaults', { bloom: { capacity } }))[0].token);
    expect(tokens[0]).not.toBe(tokens[1]);
  });

  it('for very many DataIDs is one Clean of all', () => {
    const blockedDataIDs = Array.from({ length: 300 }, (_, index) => index + 1);
    const world = new World().apply('ops/defaults', { blockedDataIDs }).reconcile().delete('ops/defaults');
    expect(bodies(world)).toEqual([{ token: expect.any(String), dataid: undefined }]);
  });
});

describe('a requested Clean', () => {
  it("is for the policy's DataID, or for all from the defaults policy", () => {
    const world = new World().apply('a/p', { dataID: 1 }, asking('r1')).apply('ops/defaults', {}, asking('r1'));
    expect(bodies(world)).toEqual([{ token: 'uid-1/r1', dataid: 1 }, { token: 'uid-2/r1' }]);
  });

  it("cannot touch another namespace's DataID", () => {
    const world = new World()
      .apply('a/p', { dataID: 1 })
      .apply('b/p', { dataID: 1 }, asking('r1'))
      .apply('b/defaults', {}, asking('r1'));
    expect(bodies(world)).toEqual([]);
  });

  it('is over once status echoes it', () => {
    expect(
      bodies(new World().apply('a/p', { dataID: 1 }, { ...asking('r1'), status: { lastHandledClean: 'r1' } })),
    ).toEqual([]);
  });

  it('may be of any length', () => {
    const [body] = bodies(new World().apply('a/p', { dataID: 1 }, asking('r'.repeat(5000))));
    expect(cleanRequestSchema.safeParse(body).success).toBe(true);
  });
});

describe('the audience of an errand', () => {
  const at = (revision: number, format = 2) => ({ pod: { ip: '127.0.0.1' }, answer: { revision, format } });
  const unstarted = { pod: {} };
  const cases = [
    { name: 'is all once all run its revision', route: 'clean', collectors: [at(5), at(6)], want: 2 },
    { name: 'is nobody while one is behind', route: 'clean', collectors: [at(5), at(4)], want: 0 },
    { name: 'leaves out a Pod that has not started', route: 'clean', collectors: [at(5), unstarted], want: 1 },
    { name: 'waits for that Pod to purge its volume', route: 'purge', collectors: [at(5), unstarted], want: 0 },
    { name: 'waits until each records its purges', route: 'purge', collectors: [at(5), at(5, 1)], want: 0 },
  ];
  for (const { name, route, collectors, want } of cases) {
    it(name, () => expect(audienceOf({ revision: 5, call: { route } }, collectors, 6)).toHaveLength(want));
  }
});
