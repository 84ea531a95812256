/** Where the API server is, and the credentials for it. */
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { messageOf } from '../context.ts';

/** The client library ignores a user's `tokenFile`, which is how a token that is rotated reaches a kubeconfig. */
function followTokenFile(config: KubeConfig, file: string): void {
  const { users } = parse(readFileSync(file, 'utf8'), { logLevel: 'error', uniqueKeys: false }) as {
    users?: { name: string; user?: { tokenFile?: string } }[];
  };
  const tokenFile = users?.find(({ name }) => name === config.getCurrentUser()?.name)?.user?.tokenFile;
  if (!tokenFile) return;
  const path = resolve(dirname(file), tokenFile);
  // As in kubectl, the file beats `token`.
  config.users = config.users.map((user) => ({ ...user, token: undefined }));
  config.addAuthenticator({
    isAuthProvider: () => true,
    applyAuthentication: async (_user, options) => {
      Object.assign(options.headers!, { Authorization: `Bearer ${readFileSync(path, 'utf8').trim()}` });
    },
  });
}

/** Never the user's own kubeconfig by default: that might point at production. */
export function loadKubeConfig(file: string | undefined): KubeConfig {
  const config = new KubeConfig();
  if (file === undefined) {
    if (!process.env.KUBERNETES_SERVICE_HOST) throw new Error('outside a cluster, give --kubeconfig');
    config.loadFromCluster();
    return config;
  }
  try {
    config.loadFromFile(file);
    followTokenFile(config, file);
  } catch (error) {
    // The rest of a YAML error quotes the file, credentials and all.
    throw new Error(`cannot load ${file}: ${messageOf(error).split('\n')[0]}`, { cause: error });
  }
  return config;
}
