/** An entry of a rule's `alarms`, and the `alarms` section of a collector's config. Durations are read as milliseconds. */
import { z } from 'zod';
import { backendSchema } from './backend.ts';
import { dataId, duration, httpUrl, positiveDuration } from './values.ts';

const MINUTE_MS = 60_000;
const MAX_WINDOW_MINUTES = 60;
const MINUTES_ADVICE = 'use a number of minutes, such as 5';

const name = z
  .string()
  .regex(/^[a-zA-Z0-9][\w.-]{0,62}$/, 'use up to 63 letters, digits, "_", "." and "-", a letter or digit first');

// YAML reads an unquoted number or `true` as something other than text.
const labelValue = z.preprocess(
  (value) => (typeof value === 'number' || typeof value === 'boolean' ? String(value) : value),
  z.string().max(256),
);

/** Every alert carries these, and neither a series nor an alarm can replace them. */
export const OWN_LABELS = ['alertname', 'dataid', 'rule'];

const labels = z
  .record(
    z
      .string()
      .regex(/^[a-zA-Z]\w{0,127}$/, 'use letters, digits and "_", a letter first')
      .refine((label) => !OWN_LABELS.includes(label), 'is set by the collector'),
    labelValue,
  )
  .refine((given) => Object.keys(given).length <= 16, 'use at most 16 labels');

export const alarmFields = z.strictObject({
  name: name.describe("The alert's `alertname`; unique within its rule."),
  value: z
    .string()
    .min(1)
    .max(32)
    .optional()
    .describe("Which of a row's values to test, such as `max` or `p99`. Left out, the function's default."),
  above: z.number().optional().describe('A minute counts if its value is more than this.'),
  below: z.number().optional().describe('A minute counts if its value is less than this.'),
  window: z
    .int32(MINUTES_ADVICE)
    .min(1)
    .max(MAX_WINDOW_MINUTES)
    .default(5)
    .describe('How many of the latest finished minutes are tested.'),
  count: z.int32().min(1).max(MAX_WINDOW_MINUTES).default(1).describe('The alarm fires once this many of them count.'),
  missing_as: z
    .number()
    .optional()
    .describe('The value of a minute with no row, for an hour after a series stops. Left out, it does not count.'),
  keep_firing: z
    .int32(MINUTES_ADVICE)
    .min(0)
    .max(1440)
    .default(0)
    .describe('Minutes for which the condition must stay false before the alarm resolves.'),
  labels: labels.optional().describe("Labels to add to the series' own, such as `severity`."),
  message: z
    .string()
    .max(1024)
    .optional()
    .describe("The alert's summary. `{value}` and a label's name in braces are replaced."),
  destinations: z
    .array(name)
    .max(8)
    .default([])
    .describe("Names from the administrator's `alarms.destinations`. With none, the alarm can only be read."),
});

export type Alarm = z.output<typeof alarmFields>;

const alarmSchema = alarmFields
  .refine(({ above, below }) => above !== undefined || below !== undefined, {
    message: 'give above, below or both',
    path: ['above'],
  })
  .refine(({ above = Infinity, below = -Infinity }) => below <= above, {
    message: 'must not be more than above, or every value would count',
    path: ['below'],
  })
  .refine(({ count, window }) => count <= window, { message: 'must not be more than window', path: ['count'] });

function eachNameOnce(entries: { name: string }[], context: z.RefinementCtx): void {
  for (const [index, entry] of entries.entries()) {
    if (entries.findIndex((other) => other.name === entry.name) === index) continue;
    context.addIssue({ code: 'custom', path: [index, 'name'], message: `"${entry.name}" is used twice` });
  }
}

export const alarmsSchema = z
  .array(alarmSchema)
  .max(16)
  .superRefine(eachNameOnce)
  .default([])
  .describe("Conditions on the rule's minute rows, tested for each series.");

const { basic_auth, bearer_token_file, tls, headers, tenant_header, tenant_names } = backendSchema.shape;

const destinationSchema = z
  .strictObject({
    name: name.describe('What alarms call this destination.'),
    type: z.enum(['alertmanager', 'webhook']).describe('What listens at the URL.'),
    url: httpUrl.describe("An Alertmanager's address, such as `http://alertmanager:9093`, or a webhook's whole URL."),
    dataids: z.array(dataId).optional().describe('The DataIDs whose alarms may use it. Left out, all may.'),
    repeat_interval: positiveDuration
      .optional()
      .describe('How often a firing alert is sent again: 1m to an Alertmanager, and never to a webhook, if unset.'),
    basic_auth,
    bearer_token_file,
    tls,
    headers,
    tenant_header,
    tenant_names,
    timeout: positiveDuration.prefault('10s').describe('Deadline of one request.'),
  })
  .refine((destination) => destination.basic_auth === undefined || destination.bearer_token_file === undefined, {
    message: 'use either basic_auth or bearer_token_file',
    path: ['bearer_token_file'],
  });

export type Destination = z.output<typeof destinationSchema>;

export const alarmConfigSchema = z.strictObject({
  destinations: z
    .array(destinationSchema)
    .superRefine(eachNameOnce)
    .default([])
    .describe('Where alarms may be sent. A rule names one; it never gives a URL.'),
  interval: positiveDuration.prefault('15s').describe('How often conditions are tested.'),
  delay: duration.prefault('15s').describe('How long after its end a minute counts as finished.'),
  max_firing: z
    .int32()
    .min(1)
    .default(1000)
    .describe('Most series that fire at once for one alarm; five times as many for a DataID.'),
  retention: positiveDuration.prefault('7d').describe('How long resolved alerts and ended silences stay readable.'),
});

export type AlarmConfig = z.output<typeof alarmConfigSchema>;

export function repeatIntervalMs({ type, repeat_interval }: Pick<Destination, 'type' | 'repeat_interval'>): number {
  return repeat_interval ?? (type === 'alertmanager' ? MINUTE_MS : Infinity);
}

/** The destination of this name, if this DataID may use it. */
export function destinationFor<Entry extends Pick<Destination, 'name' | 'dataids'>>(
  destinations: readonly Entry[],
  dataid: number,
  wanted: string,
): Entry | undefined {
  return destinations.find((entry) => entry.name === wanted && (entry.dataids?.includes(dataid) ?? true));
}
