import { workerData } from 'node:worker_threads';
import { emit, serve } from '../db/serve.ts';
import { Engine, type EngineData } from './engine.ts';
import { LocalShuffle } from './shuffle/local.ts';

serve(new Engine({ ...(workerData as EngineData), emit, shuffleFor: (owner) => new LocalShuffle(owner) }));
