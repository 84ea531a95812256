/** The parameters of the roll-up routes, and their defaults. */
import { z } from 'zod';
import { STEP_MS, STEPS, type Step } from '../../contract/rollup-answers.ts';
import { RequestError } from '../wire/request-error.ts';

/** What a query covers when it gives no `from`. */
const DEFAULT_RANGE_MS: Record<Step, number> = {
  minute: STEP_MS.hour,
  hour: STEP_MS.day,
  day: 30 * STEP_MS.day,
};

const TIME_ADVICE = 'use whole milliseconds since the epoch';
const time = z.coerce.number(TIME_ADVICE).int(TIME_ADVICE).min(0, TIME_ADVICE);
/** As milliseconds these lie between 1970 and 1973; as seconds, from 2001 on. */
const isInSeconds = (given: number): boolean => given >= 1e9 && given < 1e11;

const labelFilter = z.string().regex(/^[^=]+=/, 'use NAME=VALUE');

export const ruleParameters = z.object({ rule: z.string().describe("The rule's name.") });

export const selectionSchema = z.strictObject({
  from: time.optional().describe('Milliseconds since the epoch. Left out: an hour, a day or 30 days before `to`.'),
  to: time
    .refine((given) => !isInSeconds(given), `this looks like seconds; ${TIME_ADVICE}`)
    .optional()
    .describe('Milliseconds since the epoch; it counts too. Left out, now.'),
  label: z
    .union([labelFilter, z.array(labelFilter).max(32)], 'use NAME=VALUE, at most 32 times')
    .optional()
    .describe('`NAME=VALUE`, which may be repeated: only what has these labels. An empty value means no such label.'),
  revision: z.string().max(64).optional().describe('An earlier revision of the rule. Left out, the one in force.'),
});

export const steppedSchema = selectionSchema.extend({
  step: z.enum(STEPS).default('minute').describe('The length of a row.'),
});

interface Selection {
  from: number;
  to: number;
  labels?: Record<string, string>;
}

/** Fills in the range, and turns `label` into `labels`. */
export function withSelection<Query extends z.output<typeof selectionSchema> & { step?: Step }>({
  from: given,
  to = Math.max(Date.now(), given ?? 0),
  label,
  ...rest
}: Query): Omit<Query, 'from' | 'to' | 'label'> & Selection {
  const from = given ?? Math.max(to - DEFAULT_RANGE_MS[rest.step ?? 'minute'], 0);
  if (from > to) throw new RequestError(400, 'from: must not be later than to');
  if (label === undefined) return { ...rest, from, to };

  const pairs = [label].flat().map((text): [string, string] => {
    const at = text.indexOf('=');
    return [text.slice(0, at), text.slice(at + 1)];
  });
  const labels = Object.fromEntries(pairs);
  if (pairs.some(([name, value]) => labels[name] !== value)) {
    throw new RequestError(400, 'label: a series has one value for each name, so give each name once');
  }
  return { ...rest, from, to, labels };
}
