import type { Socket } from 'node:net';
import type { TarsConfig } from '../../../contract/tars-config.ts';
import type { Gateway } from '../gateway.ts';
import { Calls } from './calls.ts';
import { Connection } from './connection.ts';

/** Tars Stat and Property, for a TCP listener. `config` gives the settings in force now. */
export function tarsService(
  gateway: Gateway,
  config: () => TarsConfig,
): { serve(socket: Socket): () => void; drain(): Promise<unknown> } {
  const calls = new Calls(gateway, config);
  return {
    serve(socket) {
      const connection = new Connection(socket, calls, gateway);
      return () => connection.finish();
    },
    drain: () => calls.drain(),
  };
}
