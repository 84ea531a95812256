/** Splits a list into pieces; by default, each suits one statement. */
export function* piecesOf<Item>(items: readonly Item[], size = 2000): Generator<Item[]> {
  for (let at = 0; at < items.length; at += size) yield items.slice(at, at + size);
}
