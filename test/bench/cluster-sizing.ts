/** Multiplies the costs of a million samples out to rates that no test here can reach. */
const RATES = [100_000, 1_000_000, 10_000_000, 100_000_000];
/** Half of each core is left for peaks, for catching up and for a lost replica's share. */
const BUSY = 0.5;
/** One thread takes input, and one rolls up. */
const CORES_PER_COLLECTOR = 2;

const REPORT_SECONDS = 15;
const PERSIST_SECONDS = 25;
/** A minute, an hour and a day. */
const ROWS_PER_SERIES = 3;

const twoDigits = (value: number) => Number(value.toPrecision(2));

export function printSizing(costsByLoad) {
  for (const [name, { cpu, kafkaBytes, rows, walBytes, databaseCpu, inputsPerOutput }] of Object.entries(costsByLoad)) {
    const table = RATES.map((rate) => {
      const millions = rate / 1e6;
      // The database works by the series and round, and the benchmark's series report far more often than real ones.
      const rowsPerSecond = (((rate * REPORT_SECONDS) / inputsPerOutput) * ROWS_PER_SERIES) / PERSIST_SECONDS;
      return {
        'samples/s': rate,
        collectors: Math.max(2, Math.ceil((millions * cpu) / BUSY / CORES_PER_COLLECTOR)),
        'Kafka MB/s': twoDigits((millions * kafkaBytes) / 1e6),
        'rows/s': twoDigits(rowsPerSecond),
        'WAL MB/s': twoDigits((rowsPerSecond * walBytes) / rows / 1e6),
        'database cores': twoDigits((rowsPerSecond * databaseCpu) / rows / BUSY),
      };
    });
    console.log(`\nSizing for ${name}: EXTRAPOLATED in a straight line from one collector, at half load`);
    console.log(
      `Each series reports every ${REPORT_SECONDS} s, and ${inputsPerOutput} of them feed one output series.`,
    );
    console.log('The number of collectors is a floor: with fewer samples in a row, each sample costs more.');
    console.table(table);
  }
}
