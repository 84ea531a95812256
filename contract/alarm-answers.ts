/** What can be asked and told about alarms and silences. Times are milliseconds since the epoch. */
import { z } from 'zod';
import { alarmFields } from './alarm.ts';
import { glob, positiveDuration } from './values.ts';

const MAX_SILENCE_MS = 90 * 86_400_000;
/** The last moment that a `Date` can hold. */
const MAX_TIME_MS = 8.64e15;

const problemSchema = z.object({
  reason: z.enum(['UnknownDestination', 'InvalidCondition', 'TooManyAlerts']),
  message: z.string(),
});

export const alarmsAnswer = z.object({
  alarms: z.array(
    alarmFields.extend({
      rule: z.string(),
      suspended: z.boolean().describe('Its rule is suspended, so it is not tested.'),
      firing: z.number().describe('How many series fire now.'),
      problem: problemSchema.optional(),
    }),
  ),
  tested_until: z.number().optional().describe('The end of the latest minute that was tested.'),
});

const alertSchema = z.object({
  id: z.string().describe('One for each time that a series fires; its notifications all carry it.'),
  rule: z.string(),
  alarm: z.string(),
  labels: z.record(z.string(), z.string()).describe("The series' labels and the alarm's."),
  message: z.string(),
  value: z.number().describe('Of the latest minute that counted.'),
  started: z.number(),
  ended: z.number().optional().describe('Left out while it fires.'),
  silenced_by: z.string().optional().describe('The id of a silence that holds its notifications back.'),
});

export const alertsAnswer = z.object({
  alerts: z.array(alertSchema).describe('Those that fire, then those resolved; each newest first.'),
  total: z.number().describe('How many there are, whatever the limit.'),
});

/** A glob with any other character could match no name, and would silence nothing. */
const nameGlob = glob.trim().regex(/^[\w.*?-]+$/, 'use letters, digits, "_", "." and "-", and "*" or "?" for any');

export const newSilenceSchema = z
  .strictObject({
    rule: nameGlob.optional().describe("Glob on the rule's name."),
    alarm: nameGlob.optional().describe("Glob on the alarm's name."),
    labels: z
      .record(z.string().min(1).max(256), z.string().max(256))
      .refine((labels) => Object.keys(labels).length <= 16, 'use at most 16 labels')
      .default({})
      .describe("Globs that an alert's labels must all match. A missing label is empty."),
    starts: z
      .int()
      .min(0)
      .max(MAX_TIME_MS - MAX_SILENCE_MS)
      .optional()
      .describe('Left out, now.'),
    duration: positiveDuration
      .refine((ms) => ms <= MAX_SILENCE_MS, 'must not be longer than 90d')
      .describe('How long it lasts, such as `2h`.'),
    comment: z.string().max(1024).default('').describe('Why, and who to ask.'),
  })
  .refine(({ rule, alarm, labels }) => rule !== undefined || alarm !== undefined || Object.keys(labels).length > 0, {
    message: 'give a rule, an alarm or labels; the rule "*" silences everything',
    path: ['rule'],
  });

export const silenceAnswer = z.object({
  id: z.string(),
  rule: z.string().optional(),
  alarm: z.string().optional(),
  labels: z.record(z.string(), z.string()),
  starts: z.number(),
  ends: z.number(),
  comment: z.string(),
  state: z.enum(['pending', 'active', 'ended']),
});

export const silencesAnswer = z.object({ silences: z.array(silenceAnswer).describe('The latest to end first.') });

export type AlarmProblem = z.output<typeof problemSchema> & { rule: string; alarm: string };
export type AlarmsAnswer = z.output<typeof alarmsAnswer>;
export type AlertAnswer = z.output<typeof alertSchema>;
export type AlertsAnswer = z.output<typeof alertsAnswer>;
export type NewSilence = z.output<typeof newSilenceSchema>;
export type Silence = z.output<typeof silenceAnswer>;
export type SilencesAnswer = z.output<typeof silencesAnswer>;

export interface AlertsQuery {
  rule?: string;
  state?: 'firing' | 'resolved';
  limit: number;
}
