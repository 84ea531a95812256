import { setFlagsFromString } from 'node:v8';
import { Command, InvalidArgumentError, Option } from 'commander';
import type { z } from 'zod';
import { namespaceName, objectName } from '../contract/policy-kind.ts';
import { listenAddress } from '../contract/values.ts';
import type { OperatorOptions } from '../operator/main.ts';

interface Flags extends Omit<OperatorOptions, 'scope' | 'adminToken' | 'listen'> {
  adminTokenFile?: string;
  adminTokenSecret?: string;
  watchNamespaces?: string[];
  allNamespaces?: boolean;
  policySelector?: string;
  listen: string;
}

function validBy(schema: z.ZodType): (text: string) => string {
  return (text) => {
    const issue = schema.safeParse(text).error?.issues[0];
    if (issue) throw new InvalidArgumentError(issue.message);
    return text;
  };
}

function rate(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('use a whole number from 1 to 999999');
  return Number(text);
}

function namespaceList(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...(text.match(/[^\s,]+/g) ?? []).map(validBy(namespaceName))];
}

function adminTokenOf({
  namespace,
  adminTokenFile: file,
  adminTokenSecret: secret,
}: Flags): OperatorOptions['adminToken'] {
  if (file !== undefined) return { file };
  if (secret !== undefined) return { namespace, secret };
  throw new Error('give --admin-token-file or --admin-token-secret');
}

async function run(flags: Flags): Promise<void> {
  const namespaces = flags.allNamespaces ? 'all' : [flags.namespace, ...(flags.watchNamespaces ?? [])];
  const options: OperatorOptions = {
    ...flags,
    scope: { namespaces, labelSelector: flags.policySelector },
    adminToken: adminTokenOf(flags),
    listen: listenAddress.parse(flags.listen),
  };
  // Left alone, V8 trades memory for speed that the operator does not need, and doubles its size. Loading the
  // Kubernetes client is enough to set that off, so this comes first.
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
  await (await import('../operator/main.ts')).runOperator(options);
}

export function operatorCommand(): Command {
  return new Command('operator')
    .description('configure collectors from Kubernetes resources')
    .requiredOption('--namespace <name>', "the collectors' namespace, which is always watched", validBy(namespaceName))
    .option('--admin-token-file <file>', "file that holds the token of the collectors' admin port")
    .addOption(
      new Option('--admin-token-secret <name>', 'Secret that holds it under the key `token`; created if missing')
        .argParser(validBy(objectName))
        .conflicts('adminTokenFile'),
    )
    .option('--kubeconfig <file>', 'needed outside a cluster')
    .option('--watch-namespaces <names>', 'more namespaces to watch, separated by commas', namespaceList)
    .addOption(new Option('--all-namespaces', 'watch every namespace').conflicts('watchNamespaces'))
    .option('--policy-selector <selector>', 'serve only the resources with these labels')
    .option(
      '--config-map <name>',
      "the collectors' ConfigMap; it also names the Lease and the ConfigMap <name>-claims",
      validBy(objectName.max(200)),
      'metricmeta-policy',
    )
    .option(
      '--collector-selector <selector>',
      "labels of the collectors' Pods",
      'app.kubernetes.io/name=metricmeta,app.kubernetes.io/component=collector',
    )
    .addOption(
      new Option('--secret-reads-per-second <rate>', 'most polls of the Secrets that policies name')
        .env('METRICMETA_SECRET_READS_PER_SECOND')
        .argParser(rate)
        .default(200),
    )
    .option('--listen <address>', 'where to serve /metrics and probes, or "off"', validBy(listenAddress), '127.0.0.1:0')
    .option('--no-leader-elect', 'take no Lease; safe only with a single replica')
    .addOption(
      new Option('--log-level <level>', 'least severe level to log')
        .choices(['debug', 'info', 'warn', 'error'])
        .default('info'),
    )
    .action(run);
}
