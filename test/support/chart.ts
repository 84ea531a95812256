import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { writeFiles } from './config.ts';
import { ROOT, tool } from './process.ts';
import { scratchDir } from './scratch.ts';

export const CHART = join(ROOT, 'charts/metricmeta');

export const valuesArgs = (values) => ['--values', writeFiles({ 'values.yaml': values })[0]];

/** The output of `helm template`, for the namespace `metrics`. A failure throws with Helm's message. */
export function template(values = {}, args: string[] = [], release = 'metricmeta') {
  const command = ['template', release, CHART, '--namespace=metrics', ...args, ...valuesArgs(values)];
  return execFileSync(tool('helm'), command, { encoding: 'utf8', stdio: 'pipe' });
}

export function render(...args: Parameters<typeof template>) {
  const objects = parseAllDocuments(template(...args)).map((document) => document.toJS());
  const all = (kind: string) => objects.filter((object) => object?.kind === kind);
  const find = (kind: string, suffix = '') => all(kind).find(({ metadata }) => metadata.name.endsWith(suffix));
  return { objects, all, find };
}

/** prometheus-operator's own definitions of the kinds that the chart uses, from its Go module. */
export function prometheusOperatorCrds(): string[] {
  const args = ['mod', 'download', '-json', 'github.com/prometheus-operator/prometheus-operator@v0.93.0'];
  const { Dir } = JSON.parse(execFileSync(tool('go'), args, { cwd: scratchDir('go'), encoding: 'utf8' }));
  return ['servicemonitors', 'prometheusrules'].map((plural) =>
    join(Dir, `example/prometheus-operator-crd/monitoring.coreos.com_${plural}.yaml`),
  );
}
