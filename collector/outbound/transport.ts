import type * as http from 'node:http';

export type Transport = Pick<typeof http, 'request' | 'Agent'>;

/** Not imported, since importing `node:http` loads its WebSocket client too, which takes megabytes. */
export function transportFor({ protocol }: URL): Transport {
  return process.getBuiltinModule(protocol === 'https:' ? 'node:https' : 'node:http') as Transport;
}
