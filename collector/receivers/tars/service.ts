import type { Socket } from 'node:net';
import type { TarsConfig } from '../../../contract/tars-config.ts';
import type { Gateway } from '../gateway.ts';
import { Calls } from './calls.ts';
import { Connection } from './connection.ts';
import { Turns } from './turns.ts';

/** Tars Stat and Property, for a TCP listener. `config` gives the settings in force now. */
export function tarsService(
  gateway: Gateway,
  config: () => TarsConfig,
): { serve(socket: Socket): () => void; drain(): Promise<unknown> } {
  const calls = new Calls(gateway, config);
  const turns = new Turns(gateway.pacer);
  return {
    serve(socket) {
      const connection = new Connection(socket, calls, turns, gateway);
      return () => connection.finish();
    },
    async drain() {
      await Promise.all([calls.drain(), turns.allTaken()]);
      await calls.drain();
    },
  };
}
