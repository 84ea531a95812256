import { z } from 'zod';
import * as api from '../../contract/rollup-answers.ts';
import type { Stream } from '../stream/stream.ts';
import { ruleParameters, selectionSchema, steppedSchema, withSelection } from './rollup-query.ts';
import { readRoute, type ReadRoute } from './route.ts';

const limit = z.coerce.number().int().min(1).max(1000);

export function rollupRoutes(stream: Stream): ReadRoute[] {
  return [
    readRoute({
      path: '/api/v1/rollups',
      operationId: 'listRules',
      summary: 'List the roll-up rules',
      query: z.strictObject({}),
      answer: api.rulesAnswer,
      handle: (dataid) => stream.rules(dataid),
    }),
    readRoute({
      path: '/api/v1/rollups/:rule',
      operationId: 'getSeries',
      summary: "Get a rule's rows",
      parameters: ruleParameters,
      query: steppedSchema.extend({
        value: z
          .string()
          .max(32)
          .optional()
          .describe("Such as `sum`, `max`, `p99.9` or `buckets`. Left out, each series' default."),
      }),
      answer: api.seriesAnswer,
      handle: (dataid, query, { rule }) => stream.series(dataid, { rule, ...withSelection(query) }),
    }),
    readRoute({
      path: '/api/v1/rollups/:rule/top',
      operationId: 'getTop',
      summary: 'Get the records with the greatest values, for each group of a `top` rule',
      parameters: ruleParameters,
      query: steppedSchema.extend({
        limit: limit.optional().describe("Most records of a group. Left out, the rule's `size`."),
      }),
      answer: api.topAnswer,
      handle: (dataid, query, { rule }) => stream.top(dataid, { rule, ...withSelection(query) }),
    }),
    readRoute({
      path: '/api/v1/rollups/:rule/records',
      operationId: 'listRecords',
      summary: 'List what a `records` rule has kept, newest first',
      parameters: ruleParameters,
      query: selectionSchema.extend({
        limit: limit.default(100).describe('Most records on a page.'),
        after: z.string().max(2048).optional().describe('The `next` of the page before.'),
      }),
      answer: api.recordsAnswer,
      handle: (dataid, query, { rule }) => stream.records(dataid, { rule, ...withSelection(query) }),
    }),
  ];
}
