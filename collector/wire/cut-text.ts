const encoder = new TextEncoder();

/** As much of `text` as fits `maxBytes` of UTF-8, in whole characters. */
export function cutToBytes(text: string, maxBytes: number): string {
  if (3 * text.length <= maxBytes) return text;
  return text.slice(0, encoder.encodeInto(text, Buffer.allocUnsafe(maxBytes)).read);
}
