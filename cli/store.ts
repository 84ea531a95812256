import { Command } from 'commander';

export function storeCommand(): Command {
  const store = new Command('store').description("work on a collector's database");
  store
    .command('migrate')
    .description('copy the catalog, roll-ups and alarms from SQLite to PostgreSQL; run it again to resume')
    .requiredOption('-c, --config <file...>', "the stopped collector's config, with its data_dir and the new store")
    .action(async ({ config }: { config: string[] }) => (await import('./store-migrate.ts')).migrateStore(config));
  return store;
}
