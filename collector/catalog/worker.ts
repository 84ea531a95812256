import { workerData } from 'node:worker_threads';
import { Database } from '../db/database.ts';
import type { Location } from '../db/location.ts';
import { serve } from '../db/serve.ts';
import { operationsOn } from './store/operations.ts';
import { SCHEMA } from './store/schema.ts';

serve(operationsOn(new Database(workerData as Location, SCHEMA)));
