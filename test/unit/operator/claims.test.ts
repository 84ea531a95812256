import { describe, expect, it } from 'vitest';
import { errandsOf, withoutDoneErrands } from '../../../operator/decide/errands.ts';
import { renderLedger } from '../../../operator/decide/ledger.ts';
import { tokenIn } from '../../../operator/decide/tokens.ts';
import { digests, World } from './world.ts';

const owned = () => new World().apply('a/first', { dataID: 1, token: 'of-a' }).reconcile();

describe('a DataID', () => {
  it('belongs to the first namespace, and there to the oldest policy', () => {
    const world = new World()
      .apply('b/z', { dataID: 1, token: 'z' })
      .apply('a/other', { dataID: 1, token: 'other', blocked: true })
      .apply('b/a', { dataID: 1, token: 'a' })
      .reconcile();
    expect(['b/z', 'a/other', 'b/a'].map((key) => world.reason(key))).toEqual([
      undefined,
      'DataIDConflict',
      'DataIDConflict',
    ]);
    expect(world.tenant(1)).toEqual({ dataid: 1, token_sha256: digests('z') });
    expect(world.delete('b/z').reconcile().tenant(1)).toEqual({ dataid: 1, token_sha256: digests('a') });
  });

  it('stays with its namespace after the policy is deleted', () => {
    const world = owned().delete('a/first').reconcile().apply('b/p', { dataID: 1, token: 'of-b' }).reconcile();
    expect([world.tenant(1), world.reason('b/p')]).toEqual([undefined, 'DataIDConflict']);
    expect(world.apply('a/again', { dataID: 1 }).reconcile().reason('a/again')).toBeUndefined();
  });

  it('stays with its holder when the ledger is lost, though the loser is older', () => {
    const conditions = [
      {
        type: 'Stalled',
        status: 'True',
        reason: 'DataIDConflict',
        message: '',
        observedGeneration: 1,
        lastTransitionTime: '',
      },
    ];
    const world = new World().apply('b/old', { dataID: 1 }, { status: { conditions } }).apply('a/new', { dataID: 1 });
    expect(world.reconcile().reason('a/new')).toBeUndefined();
  });

  it('can be reserved', () => {
    const world = new World()
      .apply('b/p', { dataID: 1 })
      .apply('ops/defaults', { dataIDOwners: [{ dataID: 1, namespace: 'a' }] });
    expect(world.reconcile().reason('b/p')).toBe('DataIDConflict');
    expect(errandsOf(world.plan, world.policies)).toEqual([]);
  });

  it("in the collectors' own config is the operator's namespace's to hand out", () => {
    const world = new World().apply('a/p', { dataID: 1 });
    world.configured.add(1);
    expect(world.reconcile().reason('a/p')).toBe('DataIDConflict');
    world.apply('ops/defaults', { dataIDOwners: [{ dataID: 1, namespace: 'a' }] });
    expect(world.reconcile().reason('a/p')).toBeUndefined();
  });

  it('is purged before a new owner is admitted', () => {
    const world = owned()
      .apply('b/p', { dataID: 1, token: 'of-b' })
      .apply('ops/defaults', { dataIDOwners: [{ dataID: 1, namespace: 'b' }] })
      .reconcile();
    expect([world.tenant(1), world.reason('a/first'), world.reason('b/p')]).toEqual([
      undefined,
      'DataIDConflict',
      'Purging',
    ]);
    const errands = errandsOf(world.reconcile().plan, world.policies);
    expect(errands).toMatchObject([{ revision: 2, call: { route: 'purge', body: { dataid: 1 } } }]);

    world.ledgerText = renderLedger(withoutDoneErrands(world.plan.ledger, (key) => key === errands[0].key));
    expect(world.delete('ops/defaults').reconcile().tenant(1).token_sha256).toEqual(digests('of-b'));
  });

  it('is listed as handed over once purged, through a lost ledger, to collectors that can read that', () => {
    const world = owned().apply('ops/defaults', { dataIDOwners: [{ dataID: 1, namespace: 'b' }] });
    const told = () => [world.reconcile().plan.file.version, world.plan.file.handovers];
    expect(told()).toEqual([1, undefined]);
    world.ledgerText = renderLedger(withoutDoneErrands(world.plan.ledger, () => true));
    expect(told()).toEqual([2, { 1: 2 }]);
    world.ledgerText = undefined;
    expect(told()).toEqual([2, { 1: 2 }]);
    world.formats = [2, 1];
    expect(told()).toEqual([1, undefined]);
    world.formats = [2, 2];
    expect(told()).toEqual([2, { 1: 2 }]);
  });

  it('is left as it is while its namespace cannot be listed', () => {
    const world = owned().apply('b/thief', { dataID: 2, token: 'of-a' });
    world.unsynced.add('a');
    expect(world.reconcile().tenant(1).token_sha256).toEqual(digests('of-a'));
    expect(world.reason('b/thief')).toBe('TokenConflict');
  });

  it('is not mistaken for the defaults when it is invalid', () => {
    const world = new World().apply('ops/p', { dataID: -1, limits: { maxUpdates: 0 } }).reconcile();
    expect([world.reason('ops/p'), world.plan.file.metric_metadata]).toEqual(['InvalidSpec', undefined]);
  });
});

describe('the defaults policy', () => {
  it("counts only in the operator's namespace, and only once", () => {
    const world = new World()
      .apply('a/defaults', { globalMaxUpdates: 1 })
      .apply('ops/z', { globalMaxUpdates: 2 })
      .apply('ops/a', { globalMaxUpdates: 3 })
      .reconcile();
    expect(['a/defaults', 'ops/z', 'ops/a'].map((key) => world.reason(key))).toEqual([
      'DefaultsNotAllowed',
      undefined,
      'DefaultsConflict',
    ]);
    expect(world.plan.file.metric_metadata.max_updates).toBe(2);
  });

  it('keeps its last form, with new blocks, when collectors would refuse an edit', () => {
    const world = new World().apply('ops/defaults', { globalMaxUpdates: 5, blockedDataIDs: [1] }).reconcile();
    world.apply('ops/defaults', { bloom: { capacity: 2e9 }, blockedDataIDs: [2] }).reconcile();
    expect(world.reason('ops/defaults')).toBe('InvalidSpec');
    expect(world.plan.file.metric_metadata).toMatchObject({
      max_updates: 5,
      blocked_dataids: [1, 2],
      bloom_capacity: undefined,
    });
  });
});

describe('a token', () => {
  const UNREADABLE = { is: 'unreadable', cause: 'status 500', forbidden: false };
  const cases = [
    { name: 'follows its Secret', change: (w) => w.setSecret('a/first', { token: 'new' }), want: ['new'] },
    { name: 'is revoked with its Secret', change: (w) => w.secrets.clear(), reason: 'SecretNotFound' },
    {
      name: 'is revoked with its key',
      change: (w) => w.setSecret('a/first', { x: 'of-a' }),
      reason: 'SecretKeyNotFound',
    },
    { name: 'is revoked with its reference', change: (w) => w.apply('a/first', { dataID: 1 }) },
    {
      name: 'outlasts a failure to read its Secret',
      change: (w) => w.secrets.set('a/first', UNREADABLE),
      want: ['of-a'],
      reason: 'SecretUnreadable',
    },
    {
      name: 'outlasts that failure when the ledger is lost too',
      change: (w) => w.secrets.set('a/first', UNREADABLE) && (w.ledgerText = undefined),
      want: ['of-a'],
      reason: 'SecretUnreadable',
    },
    {
      name: 'is not inherited by the next policy, whose Secret cannot be read',
      change: (w) =>
        w.delete('a/first').apply('a/first', { dataID: 1, token: 'new' }).secrets.set('a/first', UNREADABLE),
      reason: 'SecretUnreadable',
    },
    {
      name: 'is revoked with its reference while another Secret cannot be read',
      change: (w) => w.apply('a/first', { dataID: 1, tokenSecretRefs: [{ name: 'b' }] }).secrets.set('a/b', UNREADABLE),
      reason: 'SecretUnreadable',
    },
  ];
  for (const { name, change, want, reason } of cases) {
    it(name, () => {
      const world = owned();
      change(world);
      expect(world.reconcile().reconcile().tenant(1).token_sha256).toEqual(want && digests(...want));
      expect(world.reason('a/first')).toBe(reason);
    });
  }

  it('is one line of text, however it was saved', () => {
    expect(['t', 't\n', '\ufefft\r\n', '\n t\t'].map(tokenIn)).toEqual(Array(4).fill('t'));
    const utf16 = Buffer.from('\ufefftoken', 'utf16le').toString();
    expect(['', '\n', 'a\nb', utf16].map(tokenIn)).toEqual(Array(4).fill(undefined));
  });

  it('stays, with no verdict, while its Secret is being read', () => {
    const world = owned();
    world.secrets.set('a/first', { is: 'pending' });
    expect([world.reconcile().plan.file.revision, world.verdict('a/first')]).toEqual([1, undefined]);
  });

  it("is read from the policy's own namespace only", () => {
    const world = owned().apply('b/p', { dataID: 2, tokenSecretRefs: [{ name: 'first' }] });
    expect(world.reconcile().reason('b/p')).toBe('SecretNotFound');
  });

  for (const list of ['tokenSecretRefs', 'readTokenSecretRefs']) {
    it(`stays with its first DataID when an older policy puts it in ${list}`, () => {
      const world = new World()
        .apply('b/old', { dataID: 2 })
        .apply('a/first', { dataID: 1, token: 'shared' })
        .reconcile();
      world.setSecret('b/copy', { token: 'shared' }).apply('b/old', { dataID: 2, [list]: [{ name: 'copy' }] });
      expect(world.reconcile().plan.file.tenants).toEqual([
        { dataid: 1, token_sha256: digests('shared') },
        { dataid: 2 },
      ]);
      expect(world.reason('b/old')).toBe('TokenConflict');
      expect(world.delete('a/first').reconcile().reason('b/old')).toBeUndefined();
    });
  }
});
