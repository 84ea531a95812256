import { workerData } from 'node:worker_threads';
import { emit, serve } from '../db/serve.ts';
import { Engine, type EngineData, type EngineEvent, type EngineOptions } from './engine.ts';
import { LocalShuffle } from './shuffle/local.ts';

/** The Kafka client costs memory and start-up time, so it is loaded only if it is used. */
async function chooseShuffle({ kafka: config, spool }: EngineData): Promise<EngineOptions['shuffleFor']> {
  if (config === undefined) return (owner) => new LocalShuffle(owner);
  const { KafkaShuffle } = await import('./shuffle/kafka/shuffle.ts');
  return (owner, db) =>
    new KafkaShuffle({ config, spool, owner, db, onGap: (gap) => emit({ type: 'gap', gap } satisfies EngineEvent) });
}

const data = workerData as EngineData;
serve(new Engine({ ...data, emit, shuffleFor: await chooseShuffle(data) }));
