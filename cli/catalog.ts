import { Command, Option } from 'commander';
import type * as Actions from './catalog/actions.ts';
import { connectedCommand, positiveInteger } from './connection.ts';

const actions = (): Promise<typeof Actions> => import('./catalog/actions.ts');

export function catalogCommand(): Command {
  const catalog = new Command('catalog').description("read what a tenant's metrics mean from a running collector");
  const subcommand = (usage: string, description: string): Command => connectedCommand(catalog, usage, description);
  const service = new Option('--service <name>', 'only the entries of this service');

  subcommand('search [words...]', 'list the entries whose names or description hold every word')
    .addOption(service)
    .addOption(new Option('--type <type>', 'only the entries of this type').choices(['counter', 'gauge', 'unknown']))
    .option('--limit <count>', 'most entries to list', positiveInteger, 100)
    .action(async (words, options) => (await actions()).search(words, options));

  subcommand('show <metric>', "show a metric's entries, with their history and PromQL")
    .addOption(service)
    .action(async (metric, options) => (await actions()).show(metric, options));

  subcommand('conflicts', 'list the metrics whose entries disagree').action(async (options) =>
    (await actions()).conflicts(options),
  );

  subcommand('export', 'write every entry as JSON, CSV or Markdown')
    .addOption(service)
    .addOption(
      new Option('--format <format>', "(default: as the output file's name ends, or json)")
        .choices(['json', 'csv', 'markdown', 'md'])
        .conflicts('json'),
    )
    .option('-o, --output <file>', 'write to this file in place of standard output')
    .action(async (options) => (await actions()).exportEntries(options));

  subcommand('diff <file>', 'compare with a JSON export; fail if a unit, type or temporality has changed')
    .addOption(service)
    .action(async (file, options) => (await actions()).diff(file, options));

  return catalog;
}
