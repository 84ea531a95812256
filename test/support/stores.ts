import { afterAll, beforeAll } from 'vitest';
import { storeSchema } from '../../contract/catalog-config.ts';
import { Postgres } from './postgres.ts';
import { scratchDir } from './scratch.ts';

/**
 * Both databases, for `describe.each`; call it once at the top of a test file.
 * `create` gives the `store` and `data_dir` keys of a config whose database is new and empty.
 */
export function bothStores() {
  let server: Postgres;
  beforeAll(async () => void (server = await Postgres.start()));
  afterAll(() => server?.remove());
  const config = (store) => ({ store: storeSchema.parse(store), data_dir: scratchDir('data') });
  const sqlite = { engine: 'sqlite', create: async () => config({}) };
  const postgres = {
    engine: 'postgres',
    create: async () => config({ url: await server.createDatabase() }),
    server: () => server,
  };
  return [sqlite, postgres] as const;
}
