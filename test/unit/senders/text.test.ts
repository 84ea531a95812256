import { describe, expect, it } from 'vitest';
import { RECEIVED_MS, scanText } from '../../support/scanned.ts';

const CLEAN = '# HELP rows Rows read\n# TYPE rows gauge\nrows{table="a b",zone="x"} 8\nrows{table="c"} 9.5\n';

describe('C21 text as people save it', () => {
  const forms = {
    'with CRLF': CLEAN.replaceAll('\n', '\r\n'),
    'with CR alone': CLEAN.replaceAll('\n', '\r'),
    'with CR doubled by a second conversion': CLEAN.replaceAll('\n', '\r\r\n'),
    'with no last newline': CLEAN.trimEnd(),
    'with a byte-order mark': `\ufeff${CLEAN}`,
    'joined from files that each have a byte-order mark': CLEAN.replace(/^(?=.)/gm, '\ufeff'),
    'with blank lines and comments': CLEAN.replaceAll('\n', '\n \t\n#\n# note\n# HELP\n\n'),
    'indented, with blanks at the ends': CLEAN.replace(/.+/g, '\t $& \t'),
    'with tabs': '#\tHELP\trows\tRows read\n#\tTYPE\trows\tgauge\nrows{table="a b",zone="x"}\t8\nrows{table="c"}\t9.5',
    'with blanks and a last comma among labels': CLEAN.replace(/[{=,]/g, ' $& ').replaceAll('}', ', }'),
    'with the header before each sample': CLEAN.replace('8\n', '8\n# HELP rows Rows read\n# TYPE rows gauge\n'),
    'with the help last': CLEAN.replace(/^(.*\n)([^]*)/, '$2$1'),
    'with the type in capitals': CLEAN.replace('gauge', 'GAUGE'),
    'with comments after samples': CLEAN.replace('8\n', '8 # so far\n'),
    'with every name in quotes': CLEAN.replace(/^rows\{/gm, '{"rows",').replace(/rows(?= )|table|zone/g, '"$&"'),
  };
  it.each(Object.entries(forms))('%s reads as the clean text does', (_, text) => {
    const { lines, entries } = scanText(text);
    expect(lines).toEqual(['rows{table="a b",zone="x"} 8', 'rows{table="c"} 9.5']);
    expect(entries).toMatchObject({ rows: { type: 'gauge', description: 'Rows read' } });
  });
});

describe('a line that cannot be read', () => {
  it.each([
    ['rows', 'expected a value'],
    ['rows{a="1"}', 'expected a value'],
    ['rows 1,5', '"1,5" is not a number'],
    ['rows 5ms', 'is not a number'],
    ['rows 0x10', 'is not a number'],
    ['rows 1e999', 'is not a number'],
    ['rows -', 'is not a number'],
    ['rows 1 2 3', 'expected the end of the line'],
    ['rows 1 1.5', 'whole milliseconds'],
    ['rows 1 1800000000000000000', 'out of range'],
    ['rows.read 1', 'needs double quotes'],
    ['rows\u00a01', 'found U+00A0'],
    ['#\u00a0TYPE rows gauge', 'no-break'],
    ['# HELP\u00a0rows Rows', 'no-break'],
    ['rows-1', 'needs double quotes'],
    ['# TYPE rows.read gauge', 'needs double quotes'],
    ['# TYPE rows meter', '"meter" is not a type'],
    ['# TYPE ok counter', 'before its samples'],
    ['rows{a=1} 1', 'in double quotes'],
    ["rows{a='1'} 1", 'in double quotes'],
    ['rows{a="1} 1', 'no closing quote'],
    ['rows{a="1" b="2"} 1', 'expected "," or "}"'],
    ['rows{a} 1', 'expected "="'],
    ['rows{a="C:\\temp"} 1', 'write a backslash as'],
    ['rows{a="1",a="2"} 1', 'same label name twice'],
    ['rows{__name__="x"} 1', 'reserved'],
    ['{a="1"} 1', 'a metric name'],
    ['{"a","b"} 1', 'expected "="'],
    ['{""} 1', 'no letter'],
    ['ok{b="2",a="1",c=""} 2', 'two samples'],
    ['rows 1 # {a="1"}', 'expected a value'],
    [`rows{a="${'x'.repeat(16_385)}"} 1`, 'max_label_value_bytes'],
    [`rows{${Array.from({ length: 300 }, (_, at) => `l${at}="1"`).join()}} 1`, 'max_labels'],
  ])('%# is refused with its number and cause', (line, cause) => {
    for (const ending of ['\n', '\r\n']) {
      const read = () => scanText(['ok{a="1",b="2"} 1', '', line, 'after 1'].join(ending));
      expect(read).toThrow(/^line 3: /);
      expect(read).toThrow(cause);
    }
  });

  it('is named when it is not UTF-8', () => {
    expect(() => scanText(Buffer.from('a 1\nb{c="é"} 1\n', 'latin1'))).toThrow('line 2: the text is not UTF-8');
    expect(() => scanText(Buffer.from('\ufeffa 1\n', 'utf16le'))).toThrow('line 1: the text is not UTF-8');
  });

  it('is named when it repeats a bucket', () => {
    const text = '# TYPE h histogram\nh_bucket{le="1"} 1\nh_bucket{le="1.0"} 1\nh_bucket{le="+Inf"} 1\nh_count 1\n';
    expect(() => scanText(text)).toThrow('line 3: "h_bucket" has two samples');
  });
});

describe('names', () => {
  const text = '# HELP "a.b" One\\nline \\\\ \\q\n{"c.d"="e\\"\\\\\\n","a.b"} 1\nns:Ok__x_{Up="é"} 2\n';

  it('pass unchanged where they are legal, and are escaped otherwise', () => {
    const { lines, entries } = scanText(text);
    expect(lines).toEqual(['U__a_2e_b{U__c_2e_d="e\\"\\\\\\n"} 1', 'ns:Ok__x_{Up="é"} 2']);
    expect(entries.U__a_2e_b).toMatchObject({ name: 'a.b', description: 'One\nline \\ \\q' });
  });

  it('are never changed with utf8_names', () => {
    expect(scanText(text, { utf8Names: true }).lines[0]).toBe('a.b{c.d="e\\"\\\\\\n"} 1');
  });

  it('of a histogram are escaped alike whether or not it is whole', () => {
    const whole = '# TYPE "a.b" histogram\n{"a.b_bucket",le="+Inf"} 1\n{"a.b_count"} 1\n';
    expect(scanText(`${whole}{"a.b_count",x="1"} 1\n`).lines).toEqual([
      'U__a_2e_b__bucket{le="+Inf"} 1',
      'U__a_2e_b__count{x="1"} 1',
      'U__a_2e_b__count{} 1',
    ]);
  });
});

describe('histograms and summaries', () => {
  const BUCKETS = ['h_bucket{le="0.5"} 1', 'h_bucket{le="+Inf"} 3'];
  const TOTALS = ['h_count{} 3', 'h_sum{} 2.5'];
  const QUANTILES = ['h{quantile="0.5"} 1', 'h{quantile="0.99"} NaN'];

  it.each([
    ['a histogram', 'histogram', [...BUCKETS, ...TOTALS], 1],
    ['a histogram in reverse', 'histogram', ['h_bucket{le="0.1"} 0', ...BUCKETS, ...TOTALS].reverse(), 1],
    ['a histogram with no sum', 'histogram', [...BUCKETS, TOTALS[0]], 1],
    ['a summary', 'summary', [...QUANTILES, ...TOTALS], 1],
    ['a summary with no quantiles', 'summary', TOTALS, 1],
    ['a histogram with no +Inf', 'histogram', [BUCKETS[0], ...TOTALS], 3],
    ['a histogram with no count', 'histogram', [...BUCKETS, TOTALS[1]], 3],
    ['a count that is not the last bucket', 'histogram', [...BUCKETS, 'h_count{} 4'], 3],
    ['buckets that fall', 'histogram', ['h_bucket{le="0.1"} 2', ...BUCKETS, ...TOTALS], 5],
    ['a bound that is no number', 'histogram', ['h_bucket{le="big"} 2', 'h_bucket{} 2', 'h{} 1'], 3],
    ['a quantile over 1', 'summary', ['h{quantile="99"} 1', ...TOTALS], 3],
    ['a summary with no count', 'summary', QUANTILES, 2],
    ['a gauge histogram', 'gaugehistogram', [...BUCKETS, 'h_gcount{} 3', 'h_gsum{} 1'], 4],
  ])('%s keeps exactly its samples', (_, type, lines, points) => {
    expect(scanText([`# TYPE h ${type}`, ...lines].join('\n'))).toMatchObject({ lines: lines.toSorted(), points });
  });

  it('are told apart by time', () => {
    const at = (timeMs) => [...BUCKETS, ...TOTALS].map((line) => `${line} ${timeMs}\n`).join('');
    const { points, samples } = scanText(`# TYPE h histogram\n${at(2000)}${at(1000)}`);
    expect([points, samples.length]).toEqual([2, 8]);
  });

  it('have the same bounds and entries whether or not they are whole', () => {
    const head = '# HELP h Wait\n# TYPE h histogram\n# UNIT h seconds\nh_bucket{le="1.0"} 1\nh_sum 1\nh_count 1\n';
    for (const text of [head, `${head}h_bucket{le="+inf"} 1\n`]) {
      const { lines, entries } = scanText(text);
      const common = { name: 'h', description: 'Wait', originalType: 'histogram', type: 'counter', usage: 'sum' };
      expect(lines).toContain('h_bucket{le="1"} 1');
      expect(entries).toMatchObject({
        h_bucket: { ...common, unit: '1', temporality: 'cumulative' },
        h_count: { ...common, unit: '1' },
        h_sum: { ...common, unit: 'seconds' },
      });
    }
  });
});

describe('OpenMetrics', () => {
  it('has timestamps in seconds, and refuses milliseconds', () => {
    const { samples } = scanText('a 1 1700000000.123\nb 1\n', { isOpenMetrics: true });
    expect(samples.map(({ timeMs }) => timeMs)).toEqual([1_700_000_000_123, RECEIVED_MS]);
    expect(() => scanText('a 1 1700000000123\n', { isOpenMetrics: true })).toThrow('must be in seconds');
  });

  it('keeps exemplars and creation times', () => {
    const { samples, entries } = scanText(
      '# TYPE c counter\nc_total 2 # {trace_id="a"} 1 1700000000.5\nc_created 1600000000\n# TYPE h histogram\n' +
        'h_bucket{le="1"} 0\nh_bucket{le="2"} 1 # {trace_id="b"} 1.5\nh_bucket{le="+Inf"} 1\nh_count 1\n# EOF\n',
      { isOpenMetrics: true },
    );
    expect(samples.filter(({ exemplars }) => exemplars.length > 0)).toMatchObject([
      { name: 'c_total', exemplars: [{ labels: { trace_id: 'a' }, value: 1, timeMs: 1_700_000_000_500 }] },
      { labels: { le: '2' }, exemplars: [{ labels: { trace_id: 'b' }, value: 1.5, timeMs: RECEIVED_MS }] },
    ]);
    expect(entries).toMatchObject({ c_total: { name: 'c', type: 'counter' }, c_created: { type: 'gauge', unit: 's' } });
  });
});

describe('trpc', () => {
  const HISTOGRAM = (labels) =>
    `trpc_h_bucket{${labels},le="+Inf"} 4\ntrpc_h_sum{${labels}} 1.5\ntrpc_h_count{${labels}} 4`;
  const PARTS = ['db_q_bucket{le="+Inf"} 4', 'db_q_count{} 4', 'db_q_sum{} 1.5'];

  it.each([
    [
      'a counter',
      '# TYPE trpc_c_total counter\ntrpc_c_total{_name="a.b",_type="counter",env="x"} 5',
      ['a_b{env="x"} 5'],
      'cumulative',
    ],
    [
      'an OpenMetrics counter',
      '# TYPE trpc_c counter\ntrpc_c_total{_name="a.b",_type="counter"} 5',
      ['a_b{} 5'],
      'cumulative',
    ],
    ['a gauge', '# TYPE trpc_g gauge\ntrpc_g{_name="队列 长度(个)",_type="gauge"} 3', ['队列_长度_个{} 3'], 'delta'],
    ['a histogram', `# TYPE trpc_h histogram\n${HISTOGRAM('_name="db/q",_type="histogram"')}`, PARTS, 'cumulative'],
    ['a histogram with no TYPE', HISTOGRAM('_name="db/q",_type="histogram"'), PARTS, 'unknown'],
    [
      'a histogram that says it is a gauge',
      `# TYPE trpc_h histogram\n${HISTOGRAM('_name="db/q",_type="gauge"')}`,
      PARTS,
      'unknown',
    ],
    [
      'a gauge that says it is a counter',
      '# TYPE trpc_x_count gauge\ntrpc_x_count{_name="hits",_type="counter"} 4',
      ['hits{} 4'],
      'unknown',
    ],
    [
      'a summary',
      '# TYPE trpc_s summary\ntrpc_s_sum{_name="s",_type="summary"} 1\ntrpc_s_count{_name="s",_type="summary"} 2',
      ['s_count{} 2', 's_sum{} 1'],
      'unknown',
    ],
    ['another prefix', 'app_total{_name="x",_type="counter"} 4', ['app_total{_name="x",_type="counter"} 4'], 'delta'],
    ['a series with no _type', 'trpc_total{_name="x",_type=""} 4', ['trpc_total{_name="x"} 4'], 'delta'],
  ])('converts %s, and describes it only if its types agree', (_, text, lines, temporality) => {
    const scanned = scanText(text, { utf8Names: true });
    expect(scanned.lines).toEqual(lines);
    for (const entry of Object.values(scanned.entries)) expect(entry.temporality).toBe(temporality);
  });

  it('takes the two labels from the path too, and removes them only from its own series', () => {
    const { lines } = scanText('trpc_g{_name="lost"} 1\nother 2\n', { key: { _name: 'a.b', _type: 'gauge' } });
    expect(lines).toEqual(['a_b{} 1', 'other{_name="a.b",_type="gauge"} 2']);
  });

  it('refuses a name with nothing left, and two that become one', () => {
    expect(() => scanText('trpc_g{_name="%%",_type="gauge"} 1')).toThrow('line 1: the _name "%%"');
    const twice = 'trpc_g{_name="a.b",_type="gauge"} 1\ntrpc_g{_name="a/b",_type="gauge"} 1';
    expect(() => scanText(twice)).toThrow('line 2: "a_b" has two samples');
  });
});

it('refuses a push of too many names or buckets, or one that the path makes too large', () => {
  const lines = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join('\n');
  expect(() => scanText(lines(250_001, (at) => `# HELP m${at} x`))).toThrow('over 250000 metric names');
  const buckets = lines(66_000, (at) => `h_bucket{le="${at}"} 1`);
  expect(() => scanText(`# TYPE h histogram\n${buckets}\nunreadable`)).toThrow('over 65536 buckets');
  const key = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`k${at}`, 'v']));
  const text = `# TYPE h histogram\n${lines(20_000, (at) => `h_sum{a="${at}"} 1`)}\nunreadable`;
  expect(() => scanText(text, { key, limits: { max_batch_bytes: 1_000_000 } })).toThrow('max_batch_bytes');
});
