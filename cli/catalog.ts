import { Command, InvalidArgumentError, Option } from 'commander';
import type * as Actions from './catalog/actions.ts';

const actions = (): Promise<typeof Actions> => import('./catalog/actions.ts');

function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Use a whole number from 1 up.');
  return Number(text);
}

/** An address as the config's `listen.http` has it will do. */
function baseUrl(text: string): string {
  const url = URL.parse(text.includes('://') ? text.trim() : `http://${text.trim()}`);
  if (url === null || !/^https?:$/.test(url.protocol))
    throw new InvalidArgumentError('Use an http:// or https:// URL.');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export function catalogCommand(): Command {
  const catalog = new Command('catalog').description("read what a tenant's metrics mean from a running collector");
  const subcommand = (usage: string, description: string): Command =>
    catalog
      .command(usage)
      .description(description)
      .addOption(
        new Option('--url <url>', "the collector's http port")
          .env('METRICMETA_URL')
          .default('http://127.0.0.1:4318')
          .argParser(baseUrl),
      )
      .option('--token-file <file>', "file that holds a tenant's token (default: the token in METRICMETA_TOKEN)")
      .option('--json', 'print JSON');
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
