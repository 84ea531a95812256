// Preloaded into a collector and its threads: moves their wall clock by the milliseconds in a file.
import { readFileSync } from 'node:fs';

const file = new URL(import.meta.url).searchParams.get('file');
const { now } = Date;
const shiftedNow = () => now() + Number(readFileSync(file, 'utf8'));

Date.now = shiftedNow;
globalThis.Date = new Proxy(Date, {
  construct: (RealDate, given) => new RealDate(...(given.length === 0 ? [shiftedNow()] : given)),
});
