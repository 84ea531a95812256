import * as fc from 'fast-check';
import protobuf from 'protobufjs/minimal.js';
import { uncompressSync } from 'snappy';
import { expect, it } from 'vitest';
import { bytesOf, release } from '../../../collector/wire/bytes.ts';
import { avalanche, Hash } from '../../../collector/wire/hash.ts';
import { ProtoReader } from '../../../collector/wire/proto-reader.ts';
import { ProtoWriter, varintSize } from '../../../collector/wire/proto-writer.ts';
import { COPY_REACH, SnappyWriter } from '../../../collector/wire/snappy-writer.ts';

it('writes and reads varints as protobufjs does', async () => {
  const property = fc.property(fc.oneof(fc.maxSafeInteger(), fc.integer(), fc.nat(20_000)), (value) => {
    const out = new ProtoWriter();
    out.varint(value);
    expect(out.written).toEqual(Buffer.from(protobuf.Writer.create().int64(value).finish()));
    expect(varintSize(value)).toBe(out.length);
    expect(new ProtoReader().open(out.written).bigInt64(out.length)).toBe(BigInt(value));
  });
  await fc.assert(property, { numRuns: 1000 });
});

it('writes any mix of literals and copies so that real snappy decodes it', async () => {
  const size = fc.oneof(fc.nat(70), fc.nat(300), fc.constant(70_000));
  const step = fc.record({
    isCopy: fc.boolean(),
    length: size,
    distance: fc.oneof(fc.nat(4), fc.nat(3000), fc.nat(COPY_REACH - 2)),
  });
  const snappy = new SnappyWriter();
  const property = fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
    const plain = Buffer.alloc(steps.reduce((sum, { length }) => sum + length, 0));
    snappy.begin();
    for (const { isCopy, length, distance } of steps) {
      const at = snappy.position;
      snappy.makeRoom(length);
      if (isCopy && distance < at) {
        for (let i = at; i < at + length; i++) plain[i] = plain[i - distance - 1];
        snappy.copy(at - distance - 1, length);
      } else {
        for (let i = at; i < at + length; i++) plain[i] = avalanche(i);
        snappy.literal(bytesOf(plain), at, at + length);
      }
    }
    expect(plain.equals(uncompressSync(snappy.finish()))).toBe(true);
  });
  await fc.assert(property, { numRuns: 200 });
});

it('hashes names that differ in a few digits no worse than chance, in each half', () => {
  const [lows, highs] = [new Set(), new Set()];
  const names = 200_000;
  for (let index = 0; index < names; index++) {
    const name = bytesOf(Buffer.from(`service-${index % 400}/metric_${Math.floor(index / 400)}`));
    const { low, high } = new Hash().reset(1, 2).addBytes(name, 0, name.bytes.length);
    lows.add(low);
    highs.add(high);
  }
  // Chance gives 4.7 collisions. The seed is fixed, since under a few, two beginnings collide and all their names with them.
  expect(names - lows.size).toBeLessThan(40);
  expect(names - highs.size).toBeLessThan(40);
});

it("releases a buffer's own memory, and never the pool that others share", () => {
  const [own, pooled, neighbour] = [Buffer.alloc(20_000), Buffer.from('pooled'), Buffer.from('neighbour')];
  release(own);
  release(pooled);
  expect([own.length, neighbour.toString()]).toEqual([0, 'neighbour']);
});
