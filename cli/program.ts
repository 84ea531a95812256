import { debuglog } from 'node:util';
import { Command } from 'commander';
import { RELEASE } from '../contract/release.ts';

/** Each is loaded only to run or to give help: the operator's Kubernetes client alone takes 75 MiB. */
const SUBCOMMANDS: Record<string, () => Promise<Command>> = {
  collector: async () => (await import('./collector.ts')).collectorCommand(),
  operator: async () => (await import('./operator.ts')).operatorCommand(),
  catalog: async () => (await import('./catalog.ts')).catalogCommand(),
  rollup: async () => (await import('./rollup.ts')).rollupCommand(),
  store: async () => (await import('./store.ts')).storeCommand(),
  check: async () => (await import('./check.ts')).checkCommand(),
  token: async () => (await import('./token.ts')).tokenCommand(),
};

function prefixErrors(command: Command): void {
  command.configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'metricmeta:')) });
  command.commands.forEach(prefixErrors);
}

export async function run(args: string[]): Promise<void> {
  const program = new Command('metricmeta')
    .description('A multi-tenant metrics gateway for Kubernetes that remembers what each metric means.')
    .version(RELEASE)
    .enablePositionalOptions();

  const named = Object.entries(SUBCOMMANDS).filter(([name]) => name === args[0]);
  for (const [, load] of named.length > 0 ? named : Object.entries(SUBCOMMANDS)) {
    program.addCommand(await load());
  }
  prefixErrors(program);
  await program.parseAsync(args, { from: 'user' }).catch((error: unknown) => {
    // Errors are printed on one line; NODE_DEBUG=metricmeta adds the stack.
    debuglog('metricmeta')('%O', error);
    throw error;
  });
}
