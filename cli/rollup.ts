import { Command, InvalidArgumentError, Option } from 'commander';
import { connectedCommand, positiveInteger } from './connection.ts';
import type * as Actions from './rollup/actions.ts';

const actions = (): Promise<typeof Actions> => import('./rollup/actions.ts');

function addLabel(text: string, earlier: string[] = []): string[] {
  if (!/^[^=]+=/.test(text)) throw new InvalidArgumentError('Use NAME=VALUE.');
  return [...earlier, text];
}

const TIME = 'a time ago such as 6h, a UTC date, a date and time with its zone, or milliseconds since the epoch';

export function rollupCommand(): Command {
  const rollup = new Command('rollup').description("read a tenant's roll-ups and alarms from a running collector");
  const subcommand = (usage: string, description: string, { isDefault = false } = {}): Command =>
    connectedCommand(rollup, usage, description, { isDefault });

  subcommand('show [rule]', "show a rule's series, top N or records, or list the rules (the default)", {
    isDefault: true,
  })
    .addOption(new Option('--step <step>', 'length of a row (default: minute)').choices(['minute', 'hour', 'day']))
    .option('--from <time>', `${TIME} (default: an hour, a day or 30 days before --to)`)
    .option('--to <time>', 'likewise (default: now)')
    .option('--value <name>', "such as sum, max or p99 (default: the function's own)")
    .option('--label <name=value>', 'only what has this label; may be repeated', addLabel)
    .option('--revision <revision>', 'read the rows of an earlier revision of the rule')
    .option('--limit <count>', 'most records to list, or for top N of each group', positiveInteger)
    .option('--points', 'list every point, in place of a line for each series')
    .action(async (rule, options) => (await actions()).show(rule, options));

  subcommand('alarms', 'list the alarms, what fires now, and the silences')
    .option('--resolved', 'also list alerts that have resolved')
    .option('--limit <count>', 'most alerts to list', positiveInteger, 100)
    .action(async (options) => (await actions()).alarms(options));

  subcommand('silence <duration>', 'hold back the notifications of matching alerts, for a time such as 2h')
    .option('--rule <glob>', 'only alerts of these rules')
    .option('--alarm <glob>', 'only alerts of these alarms')
    .option('--label <name=glob>', 'only alerts with this label; may be repeated', addLabel)
    .option('--starts <time>', 'a date and time with its zone, or a time from now such as 30m (default: now)')
    .option('--comment <text>', 'why, and who to ask')
    .action(async (duration, options) => (await actions()).silence(duration, options));

  subcommand('unsilence <id>', 'end a silence now').action(async (id, options) =>
    (await actions()).unsilence(id, options),
  );

  return rollup;
}
