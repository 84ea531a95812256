import { z } from 'zod';
import * as api from '../../contract/alarm-answers.ts';
import { ruleName } from '../../contract/rollup.ts';
import type { Alarms } from '../stream/alarms/alarms.ts';
import { readRoute, type ReadRoute } from './route.ts';

const noQuery = z.strictObject({});

export function alarmRoutes(alarms: Alarms): ReadRoute[] {
  return [
    readRoute({
      path: '/api/v1/alarms',
      operationId: 'listAlarms',
      summary: 'List the alarms of every rule, with how many series fire',
      query: noQuery,
      answer: api.alarmsAnswer,
      handle: (dataid) => alarms.list(dataid),
    }),
    readRoute({
      path: '/api/v1/alerts',
      operationId: 'listAlerts',
      summary: 'List the series that fire, and those that did',
      query: z.strictObject({
        rule: ruleName.optional().describe('Only the alerts of this rule.'),
        state: z.enum(['firing', 'resolved']).optional().describe('Left out, both.'),
        limit: z.coerce.number().int().min(1).max(10_000).default(100).describe('Most alerts to list.'),
      }),
      answer: api.alertsAnswer,
      handle: (dataid, query) => alarms.alerts(dataid, query),
    }),
    readRoute({
      path: '/api/v1/silences',
      operationId: 'listSilences',
      summary: 'List silences',
      query: noQuery,
      answer: api.silencesAnswer,
      handle: (dataid) => alarms.silences(dataid),
    }),
    readRoute({
      method: 'POST',
      path: '/api/v1/silences',
      operationId: 'addSilence',
      summary: 'Hold back the notifications of matching alerts',
      query: noQuery,
      body: api.newSilenceSchema,
      answer: api.silenceAnswer,
      handle: (dataid, _query, _parameters, silence) => alarms.addSilence(dataid, silence),
    }),
    readRoute({
      method: 'DELETE',
      path: '/api/v1/silences/:id',
      operationId: 'endSilence',
      summary: 'End a silence now',
      parameters: z.object({ id: z.string().describe("The silence's id.") }),
      query: noQuery,
      answer: api.silenceAnswer,
      handle: (dataid, _query, { id }) => alarms.endSilence(dataid, id),
    }),
  ];
}
