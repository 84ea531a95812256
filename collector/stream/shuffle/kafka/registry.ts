/** Ties the database to one topic, since an offset means nothing in any other. */
import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { MAX_PARTITIONS } from '../../../../contract/kafka-config.ts';
import type { GroupDb } from './schema.ts';
import type { Inspected, Topic } from './topics.ts';

/** `partitions` is the count at first use. Any added later stay unused, or rows would change owners in mid-flight. */
export interface Registered extends Topic {
  /** Drawn for this topic and this database. */
  pairing: string;
}

export function currentTopic(db: GroupDb): Promise<Registered | undefined> {
  return db.selectFrom('kafka_topics').selectAll().where('is_current', '=', true).executeTakeFirst();
}

/** Makes `found` the current topic, unless that could count input twice or strand it. Names the one that it replaces. */
export async function register(db: GroupDb, found: Inspected): Promise<{ topic: Registered; replaced?: string }> {
  const { id, name } = found;
  if (found.isCompacted) {
    throw new Error(`kafka: topic ${name} is compacted, which would drop input; set its cleanup.policy to delete`);
  }
  return db.transaction().execute(async (transaction) => {
    await sql`lock table kafka_topics in exclusive mode`.execute(transaction);
    const current = await currentTopic(transaction);
    if (current?.id === id) return { topic: current };
    if (await transaction.selectFrom('kafka_topics').select('id').where('id', '=', id).executeTakeFirst()) {
      throw new Error(`kafka: this database has moved on from this topic ${name}; use the other collectors' brokers`);
    }
    if (current !== undefined && current.name !== name && found.neighbours.includes(current.name)) {
      throw new Error(
        `kafka: this database is fed by topic ${current.name}, not ${name}; ` +
          'set kafka.topic back, or delete that topic once it has been read to its end',
      );
    }
    const topic = { id, name, partitions: Math.min(found.partitions, MAX_PARTITIONS), pairing: randomUUID() };
    await transaction.updateTable('kafka_topics').set({ is_current: false }).execute();
    await transaction
      .insertInto('kafka_topics')
      .values({ ...topic, is_current: true })
      .execute();
    await transaction
      .updateTable('rollup_partitions')
      .set({ version: sql`version + 1`, next_offset: null })
      .execute();
    return { topic, replaced: current?.name };
  });
}
