import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { metricmeta } from '../support/cli.ts';
import { scratchDir } from '../support/scratch.ts';

const cwd = scratchDir();
writeFileSync(join(cwd, 'token'), 'secret-admin\n');
writeFileSync(join(cwd, 'empty'), '\n');
writeFileSync(join(cwd, 'broken'), 'users:\n  - user: {token: secret-of-user\n');

const cases = [
  { name: 'no admin token', args: '--namespace a', want: '--admin-token-file' },
  { name: 'an empty admin token', args: '--namespace a --admin-token-file empty', want: 'empty must hold' },
  { name: 'a bad namespace', args: '--namespace a --watch-namespaces b,C/d', want: 'use lower-case letters' },
  { name: 'a rate that would stop revocations', args: '--namespace a --secret-reads-per-second 0', want: 'from 1' },
  { name: 'no kubeconfig outside a cluster', args: '--namespace a --admin-token-file token', want: '--kubeconfig' },
  {
    name: 'a broken kubeconfig',
    args: '--namespace a --admin-token-file token --kubeconfig broken',
    want: 'cannot load broken',
  },
];
for (const { name, args, want } of cases) {
  it(`the operator refuses to start with ${name}`, () => {
    const { status, stderr } = metricmeta(['operator', ...args.split(' ')], { cwd, env: {} });
    expect([status, stderr]).toEqual([1, expect.stringContaining(want)]);
    expect(stderr).not.toMatch(/secret-(admin|of-user)/);
  });
}
