import type { Config } from '../../../contract/config.ts';
import type { ExportTarget } from '../../../contract/rollup.ts';
import type { Export } from '../../batch/exported.ts';
import { HttpClient } from '../../outbound/client.ts';
import { kafkaOf } from '../availability.ts';
import type { Call } from '../engine-thread.ts';
import type { Deliver } from './courier.ts';
import { otlpDelivery } from './otlp.ts';

/** Spools series for a DataID's backends. Throws if the spool has no room. */
export type Forward = (dataid: number, exported: Export) => void;

/** The targets that a config sets up. Throws if a file of theirs cannot be read. */
export function targetsOf(config: Config, forward: Forward, call: Call): Map<ExportTarget, Deliver> {
  const { stream } = config;
  const targets = new Map<ExportTarget, Deliver>();
  targets.set('remote_write', async (dataid, payload) => {
    forward(dataid, JSON.parse(payload) as Export);
    return undefined;
  });
  if (stream.otlp !== undefined) targets.set('otlp', otlpDelivery(new HttpClient(stream.otlp)));
  if (kafkaOf(config) !== undefined) targets.set('kafka', (_dataid, payload) => call('publish', payload));
  return targets;
}
