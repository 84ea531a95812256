import { join } from 'node:path';
import type { Config } from '../../contract/config.ts';

export type PostgresLocation = { engine: 'postgres'; url: string } | { engine: 'postgres'; urlFile: string };

/** Where a component's tables live. Plain data, so that it can be handed to a worker thread. */
export type Location = { engine: 'sqlite'; file: string } | PostgresLocation;

export type Engine = Location['engine'];

/** In SQLite each component has a file of its own, since a file takes one writer at a time. */
export function locate({ store, data_dir }: Pick<Config, 'store' | 'data_dir'>, component: string): Location {
  if (store.url !== undefined) return { engine: 'postgres', url: store.url };
  if (store.url_file !== undefined) return { engine: 'postgres', urlFile: store.url_file };
  return { engine: 'sqlite', file: join(data_dir, `${component}.sqlite`) };
}

/** Whether the store holds only this replica's share, so that any answer from it would be partial. */
export function isPartial({ store }: Pick<Config, 'store'>): boolean {
  return store.replicas > 1 && store.url === undefined && store.url_file === undefined;
}
