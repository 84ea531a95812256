import { workerData } from 'node:worker_threads';
import { Database } from '../../db/database.ts';
import type { Location } from '../../db/location.ts';
import { bindOperations } from '../../db/operations.ts';
import { serve } from '../../db/serve.ts';
import { OPERATIONS } from './store/operations.ts';
import { SCHEMA, type Tables } from './store/schema.ts';

serve(bindOperations(new Database<Tables>(workerData as Location, SCHEMA), OPERATIONS));
