import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { policyManifestSchema } from '../../contract/policy.ts';
import { policyManifest, policyPath } from '../support/cluster-operator.ts';
import { Cluster } from '../support/cluster.ts';
import { eventually } from '../support/eventually.ts';
import { ROOT } from '../support/process.ts';

let cluster: Cluster;

beforeAll(async () => {
  cluster = await Cluster.start();
  await cluster.installCrds();
});

const create = (name: string, spec: object, query = '') =>
  cluster.api('POST', policyPath('default') + query, policyManifest('default', name, spec));

describe('the API server and the offline schema agree on', () => {
  const folder = join(ROOT, 'examples/policies');
  const examples = readdirSync(folder).map((name) => ({
    name,
    spec: parse(readFileSync(join(folder, name), 'utf8')).spec,
  }));
  const quota = { dataID: 1, maxUpdates: 0 };
  const cases = [
    ...examples,
    { name: 'an empty defaults policy', spec: {} },
    { name: 'defaults as the API server stores them', spec: { suspend: false, blocked: false, naming: 'plain' } },
    { name: 'a DataID listed twice in a blacklist', spec: { blockedDataIDs: [1, 1] } },
    { name: 'a glob of 256 letters outside ASCII', spec: { dataID: 1, dropMetrics: ['订'.repeat(256)] } },
    { name: 'DataID 0', spec: { dataID: 0 }, field: 'dataID' },
    { name: 'a DataID past 32 bits', spec: { dataID: 2 ** 31 }, field: 'dataID' },
    { name: 'a DataID in quotes', spec: { dataID: '1' }, field: 'dataID' },
    { name: 'tokens without a DataID', spec: { tokenSecretRefs: [{ name: 'a' }] }, field: 'tokenSecretRefs' },
    { name: 'a block without a DataID', spec: { blocked: true }, field: 'blocked' },
    { name: 'naming without a DataID', spec: { naming: 'prometheus' }, field: 'naming' },
    { name: "a tenant's own blacklist", spec: { dataID: 1, blockedDataIDs: [] }, field: 'blockedDataIDs' },
    { name: "a tenant's own ceilings", spec: { dataID: 1, ceilings: { maxUpdates: 5 } }, field: 'ceilings' },
    { name: 'two quotas for one DataID', spec: { dataIDLimits: [quota, quota] }, field: 'dataIDLimits' },
    { name: 'an error rate of 1', spec: { bloom: { errorRate: 1 } }, field: 'bloom' },
    { name: 'an empty glob', spec: { dataID: 1, dropMetrics: [''] }, field: 'dropMetrics' },
    { name: 'too many globs', spec: { dataID: 1, dropMetrics: Array(257).fill('a') }, field: 'dropMetrics' },
    { name: 'a path for a Secret', spec: { dataID: 1, tokenSecretRefs: [{ name: '../a' }] }, field: 'tokenSecretRefs' },
    {
      name: "another namespace's Secret",
      spec: { dataID: 1, tokenSecretRefs: [{ name: 'a', namespace: 'b' }] },
      field: 'tokenSecretRefs',
    },
  ];
  for (const { name, spec, field } of cases) {
    it(name, async () => {
      const issue = policyManifestSchema.safeParse(policyManifest('default', 'p', spec)).error?.issues[0];
      expect(issue?.path[1]).toBe(field);
      const created = create('p', spec, '?dryRun=All&fieldValidation=Strict');
      if (field) await expect(created).rejects.toThrow(`spec.${field}`);
      else await expect(created).resolves.toMatchObject({ spec });
    });
  }
});

describe('the CRD', () => {
  it('fills in defaults', async () => {
    expect(await create('bare', { dataID: 1, tokenSecretRefs: [{ name: 'a' }] })).toMatchObject({
      spec: { blocked: false, naming: 'plain', tokenSecretRefs: [{ name: 'a', key: 'token' }] },
      status: { observedGeneration: -1 },
    });
  });

  it('lets no DataID be changed, removed or added', async () => {
    await Promise.all([create('tenant', { dataID: 1 }), create('defaults', {})]);
    for (const [name, dataID] of [
      ['tenant', 2],
      ['tenant', null],
      ['defaults', 1],
    ]) {
      await expect(cluster.api('PATCH', policyPath('default', name), { spec: { dataID } })).rejects.toThrow(
        'immutable',
      );
    }
  });

  it('explains every field, and that `blocked` stops no samples', async () => {
    const explain = (field: string) => eventually(() => cluster.kubectl(['explain', `mmp.${field}`]));
    expect(await explain('spec.blocked')).toMatch(/stops\s+no\s+samples/);
    for (const field of ['spec', 'spec.limits', 'spec.ceilings', 'status'])
      expect(await explain(field)).not.toContain('<no description>');
  });
});
