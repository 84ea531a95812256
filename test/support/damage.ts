import * as fc from 'fast-check';

const hugeLength = fc.constantFrom([0x7f, 0xff, 0xff, 0xff], [0xff, 0xff, 0xff, 0xff, 0x07]);
const edit = fc.tuple(fc.nat(), fc.nat(3), fc.oneof(fc.array(fc.nat(255), { maxLength: 3 }), hugeLength));

/** One of these valid inputs, with a few runs of bytes replaced, removed or added. */
export function damaged(inputs: Buffer[]) {
  return fc.tuple(fc.constantFrom(...inputs), fc.array(edit, { minLength: 1, maxLength: 3 })).map(([input, edits]) => {
    const bytes = [...input];
    for (const [at, removed, added] of edits) bytes.splice(at % bytes.length, removed, ...added);
    return Buffer.from(bytes);
  });
}
