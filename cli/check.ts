import { text as readStream } from 'node:stream/consumers';
import { Command } from 'commander';
import { buildConfig } from '../collector/config/build.ts';
import { ConfigError, showProblem, type Problem } from '../collector/config/error.ts';
import { REQUIRED } from '../collector/config/issues.ts';
import { parseLayer, problemAt, type Layer } from '../collector/config/layer.ts';
import { readText } from '../collector/config/read-text.ts';
import { parseYaml } from '../collector/config/yaml.ts';
import type { Config } from '../contract/config.ts';
import { unknownDestinations } from './check-destinations.ts';
import { isManifest, KUBECTL_DIALECT, ownResources, resourceProblems, type Manifest } from './check-manifests.ts';

interface CheckedFile {
  name: string;
  layer?: Layer;
  resources?: Manifest[];
  problems?: readonly Problem[];
}

function problemsOf(error: unknown): readonly Problem[] {
  if (error instanceof ConfigError) return error.problems;
  throw error;
}

async function readFile(path: string): Promise<CheckedFile> {
  const name = path === '-' ? 'stdin' : path;
  try {
    const text = path === '-' ? await readStream(process.stdin) : readText(path);
    const documents = /apiVersion|kind/.test(text) ? parseYaml(name, text, KUBECTL_DIALECT) : [];
    if (!documents.some(isManifest)) return { name, layer: parseLayer(name, text) };
    const strays = documents.filter((document) => !isManifest(document));
    return {
      name,
      resources: documents.filter(isManifest).flatMap(ownResources),
      problems: strays.map((document) => problemAt(document, [], 'needs apiVersion and kind')),
    };
  } catch (error) {
    return { name, problems: problemsOf(error) };
  }
}

function build(layers: Layer[]): { config?: Config; problems: readonly Problem[] } {
  try {
    return { config: buildConfig(layers).config, problems: [] };
  } catch (error) {
    return { problems: problemsOf(error) };
  }
}

/** Each file is also checked alone, or a later one could hide its mistakes. Alone it may be incomplete. */
function problemsAlone(layers: Layer[]): Problem[] {
  const problems = layers.length > 1 ? layers.flatMap((layer) => build([layer]).problems) : [];
  return problems.filter(({ message }) => message !== REQUIRED);
}

function summary({ resources }: CheckedFile): string {
  if (!resources) return 'ok (collector config)';
  if (resources.length === 0) return 'skipped (no metricmeta resources)';
  return `ok (${resources.length} ${resources.length === 1 ? 'resource' : 'resources'})`;
}

async function check(paths: string[]): Promise<void> {
  const files = await Promise.all([...new Set(paths)].map(readFile));
  const layers = files.flatMap((file) => file.layer ?? []);
  const resources = files.flatMap((file) => file.resources ?? []);
  const { config, problems: mergedProblems } = build(layers);
  // Only an administrator's files name destinations, and one that could not be read may be the one.
  const knowsDestinations =
    layers.some((layer) => layer.revision === undefined) && files.every((file) => file.layer ?? file.resources);
  const problems = [
    ...files.flatMap((file) => file.problems ?? []),
    ...mergedProblems,
    ...problemsAlone(layers),
    ...resourceProblems(resources),
    ...(config && knowsDestinations ? unknownDestinations(config, layers, resources) : []),
  ];
  const byFile = Map.groupBy(problems, ({ file }) => file);
  for (const file of files) {
    const own = byFile.get(file.name)?.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
    if (own) console.error([...new Set(own.map(showProblem))].join('\n'));
    else console.log(`${file.name}: ${summary(file)}`);
  }
  if (problems.length > 0) process.exitCode = 1;
}

export function checkCommand(): Command {
  return new Command('check')
    .description('validate collector config and Kubernetes manifests, with no cluster')
    .argument('<file...>', 'YAML or JSON, or - for standard input; config files merge in this order')
    .action(check);
}
