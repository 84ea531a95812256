/** Multiplies the costs of a million samples out to rates that no test here can reach. */
const RATES = [100_000, 1_000_000, 10_000_000, 100_000_000];
/** Half of each core is left for peaks, for catching up and for a lost replica's share. */
const BUSY = 0.5;
/** One thread takes input, and one rolls up. */
const CORES_PER_COLLECTOR = 2;

const twoDigits = (value: number) => Number(value.toPrecision(2));

export function printSizing(costsByLoad) {
  for (const [name, { cpu, kafkaBytes, rows, walBytes, databaseCpu }] of Object.entries(costsByLoad)) {
    const table = RATES.map((rate) => {
      const millions = rate / 1e6;
      return {
        'samples/s': rate,
        collectors: Math.max(2, Math.ceil((millions * cpu) / BUSY / CORES_PER_COLLECTOR)),
        'Kafka MB/s': twoDigits((millions * kafkaBytes) / 1e6),
        'rows/s': twoDigits(millions * rows),
        'WAL MB/s': twoDigits((millions * walBytes) / 1e6),
        'database cores': twoDigits((millions * databaseCpu) / BUSY),
      };
    });
    console.log(`\nSizing for ${name}: EXTRAPOLATED in a straight line from one collector, at half load`);
    console.table(table);
  }
}
