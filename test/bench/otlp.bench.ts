import { compare } from './compare.ts';
import { gaugesLoad, sdkLikeLoad } from './otlp-loads.ts';
import { ours, vmagent } from './targets.ts';

export async function run() {
  const withoutMetadata = ours({ metric_metadata: { enabled: false } }, 'metadata off');
  for (const load of [sdkLikeLoad(), gaugesLoad()]) await compare(load, [ours(), vmagent(), withoutMetadata]);
}
