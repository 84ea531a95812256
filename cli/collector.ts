import { Command } from 'commander';

export function collectorCommand(): Command {
  return new Command('collector')
    .description('receive metrics, forward them and record what they mean')
    .option('-c, --config <file...>', 'YAML config; later files override earlier ones. With none, all is DataID 1')
    .action(async ({ config = [] }: { config?: string[] }) => {
      (await import('../collector/v8-tuning.ts')).tuneV8();
      const { runCollector } = await import('../collector/main.ts');
      await runCollector(config);
    });
}
