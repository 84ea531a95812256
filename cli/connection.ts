/** The options of every subcommand that talks to a running collector. */
import { InvalidArgumentError, Option, type Command, type CommandOptions } from 'commander';

export function positiveInteger(text: string): number {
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

export function connectedCommand(
  parent: Command,
  usage: string,
  description: string,
  options?: CommandOptions,
): Command {
  return parent
    .command(usage, options)
    .description(description)
    .addOption(
      new Option('--url <url>', "the collector's http port")
        .env('METRICMETA_URL')
        .default('http://127.0.0.1:4318')
        .argParser(baseUrl),
    )
    .option('--token-file <file>', "file that holds a tenant's token (default: the token in METRICMETA_TOKEN)")
    .option('--json', 'print JSON');
}
