import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fengari from 'fengari';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../../support/process.ts';

const { data } = parse(readFileSync(join(ROOT, 'examples/argocd/argocd-cm.yaml'), 'utf8'));
const script = data['resource.customizations.health.metricmeta.dev_MetricMetadataPolicy'];

function toLua(value) {
  if (typeof value !== 'object') return JSON.stringify(value);
  const field = ([key, child]) => (Array.isArray(value) ? toLua(child) : `${key} = ${toLua(child)}`);
  return `{${Object.entries(value).map(field).join(', ')}}`;
}

function health(object) {
  const program = `obj = ${toLua(object)}
    local health = (function() ${script} end)()
    return health.status .. ": " .. health.message`;
  const state = fengari.lauxlib.luaL_newstate();
  fengari.lualib.luaL_openlibs(state);
  fengari.lauxlib.luaL_dostring(state, fengari.to_luastring(program));
  return fengari.lua.lua_tojsstring(state, -1);
}

const seen = (conditions, observedGeneration = 2) => ({
  status: {
    observedGeneration,
    conditions: Object.entries(conditions).map(([type, status]) => ({ type, status, message: `about ${type}` })),
  },
});

const cases = [
  ['no status', {}, 'Progressing: Waiting for the operator'],
  ['the status of an older generation', seen({ Ready: 'True' }, 1), 'Progressing: Waiting for the operator'],
  ['Reconciling', seen({ Ready: 'False', Reconciling: 'True' }), 'Progressing: about Ready'],
  ['Stalled', seen({ Ready: 'False', Stalled: 'True' }), 'Degraded: about Stalled'],
  ['Ready', seen({ Ready: 'True' }), 'Healthy: about Ready'],
  ['Throttled', seen({ Ready: 'True', Throttled: 'True' }), 'Healthy: about Throttled'],
  ['suspend', { ...seen({ Ready: 'True' }), spec: { suspend: true } }, 'Suspended: '],
] as const;
for (const [name, object, wanted] of cases) {
  it(`tells Argo CD the health of a policy with ${name}`, () => {
    expect(health({ metadata: { generation: 2 }, spec: {}, ...object })).toContain(wanted);
  });
}
