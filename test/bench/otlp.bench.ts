import { compare } from './compare.ts';
import { gaugesLoad, sdkLikeLoad } from './otlp-loads.ts';
import { ours, peers } from './targets.ts';

export async function run() {
  const withoutMetadata = ours({ metric_metadata: { enabled: false } }, 'metadata off');
  await compare(sdkLikeLoad(), [ours(), ...peers(), withoutMetadata]);
  await compare(gaugesLoad(), [ours(), ...peers(), withoutMetadata, ours({}, 'default quotas', {})]);
}
