/**
 * A message that is too large for its topic is written as fragments, which readers pass over. A pointer then takes its
 * place among the messages, and its reader goes back for them. So an owner needs no state but its offset, and
 * fragments that a crash left without a pointer count for nothing.
 *
 *    fragment   0  u32 FRAGMENT   4  id   20  f64 place in the message   28  bytes
 *    pointer    0  u32 POINTER    4  id   20  f64 bytes of the message   28  f64 offset of the first fragment
 */
import { randomBytes } from 'node:crypto';
import type { Envelope } from '../shuffle.ts';
import { isOutOfRange, type Fetched, type Reader } from './reader.ts';
import type { Topic } from './topics.ts';
import type { Writer } from './writer.ts';

/** These stand where a message has its format. */
const FRAGMENT = 0x8000_0001;
const POINTER = 0x8000_0002;
const ID_AT = 4;
const NUMBER_AT = 20;
const BODY_AT = 28;

const idOf = (record: Buffer): Buffer => record.subarray(ID_AT, NUMBER_AT);

function recordOf(kind: number, id: Buffer, number: number, body: Uint8Array): Buffer {
  const record = Buffer.concat([Buffer.alloc(ID_AT), id, Buffer.alloc(BODY_AT - NUMBER_AT), body]);
  record.writeUInt32LE(kind);
  record.writeDoubleLE(number, NUMBER_AT);
  return record;
}

/** Gives the pointer, which is still to be written. */
async function writeFragments(
  writer: Writer,
  topic: string,
  { partition, bytes }: Envelope,
  size: number,
): Promise<Envelope> {
  const id = randomBytes(NUMBER_AT - ID_AT);
  const firstOffset = Buffer.alloc(8);
  for (let at = 0; at < bytes.length; at += size) {
    const fragment = recordOf(FRAGMENT, id, at, bytes.subarray(at, at + size));
    const offset = await writer.writeOne(topic, { partition, bytes: fragment });
    if (at === 0) firstOffset.writeDoubleLE(offset);
  }
  return { partition, bytes: recordOf(POINTER, id, bytes.length, firstOffset) };
}

/** Writes messages of any size. */
export async function writeMessages(writer: Writer, topic: string, envelopes: readonly Envelope[]): Promise<void> {
  const room = await writer.roomIn(topic);
  const records: Envelope[] = [];
  for (const envelope of envelopes) {
    records.push(
      envelope.bytes.length <= room ? envelope : await writeFragments(writer, topic, envelope, room - BODY_AT),
    );
  }
  await writer.write(topic, records);
}

/** Gives nothing if Kafka no longer has every fragment. */
async function follow(
  reader: Reader,
  topic: Topic,
  { index, nextOffset: end }: Fetched,
  pointer: Buffer,
): Promise<Buffer | undefined> {
  const message = Buffer.alloc(pointer.readDoubleLE(NUMBER_AT));
  let filled = 0;
  for (let offset = pointer.readDoubleLE(BODY_AT); filled < message.length;) {
    if (offset >= end) return undefined;
    const answer = await reader.fetch(topic, new Map([[index, offset]])).catch((error: Error) => {
      if (!isOutOfRange(error)) throw error;
    });
    if (answer === undefined) return undefined;
    const [fetched] = answer;
    if (fetched === undefined || fetched.nextOffset === offset) {
      throw new Error(`kafka: partition ${index} of topic ${topic.name} does not serve offset ${offset} yet`);
    }
    for (const record of fetched.messages) {
      const isOurs = record.readUInt32LE(0) === FRAGMENT && idOf(record).equals(idOf(pointer));
      // A fragment may have been written twice.
      if (isOurs && record.readDoubleLE(NUMBER_AT) === filled) filled += record.copy(message, filled, BODY_AT);
    }
    offset = fetched.nextOffset;
  }
  return message;
}

/** The whole messages among what was fetched, and how many more have lost their fragments. */
export async function readMessages(
  reader: Reader,
  topic: Topic,
  fetched: Fetched,
): Promise<{ messages: Buffer[]; lost: number }> {
  const messages: Buffer[] = [];
  let lost = 0;
  for (const record of fetched.messages) {
    const kind = record.readUInt32LE(0);
    if (kind === FRAGMENT) continue;
    const message = kind === POINTER ? await follow(reader, topic, fetched, record) : record;
    if (message === undefined) lost++;
    else messages.push(message);
  }
  return { messages, lost };
}
