import { z } from 'zod';
import * as api from '../../contract/catalog.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { conflictJson, entryJson, versionsJson } from './catalog-json.ts';
import { streamMetadata } from './prometheus-metadata.ts';
import { encodeCursor, withCursor } from './query.ts';
import { readRoute, type ReadRoute } from './route.ts';

export function catalogRoutes(catalog: Catalog): ReadRoute[] {
  return [
    readRoute({
      path: '/api/v1/catalog',
      operationId: 'listEntries',
      summary: 'List or search entries',
      query: api.entriesQuerySchema,
      answer: api.entriesPageSchema,
      async handle(dataid, query) {
        const paged = withCursor(query);
        const { items, next } = await catalog.read((call, horizon) => call('findEntries', dataid, paged, horizon));
        return { entries: items.map(entryJson), next_cursor: encodeCursor(next) };
      },
    }),
    readRoute({
      path: '/api/v1/catalog/history',
      operationId: 'listVersions',
      summary: 'List the versions of entries, oldest first',
      query: api.historyQuerySchema,
      answer: api.historyPageSchema,
      async handle(dataid, query) {
        const paged = withCursor(query);
        const { items, next } = await catalog.read((call, horizon) => call('findHistories', dataid, paged, horizon));
        return { versions: versionsJson(items), next_cursor: encodeCursor(next) };
      },
    }),
    readRoute({
      path: '/api/v1/catalog/conflicts',
      operationId: 'listConflicts',
      summary: 'List the metrics whose entries disagree',
      query: api.conflictsQuerySchema,
      answer: api.conflictsPageSchema,
      async handle(dataid, query) {
        const paged = withCursor(query);
        const { items, next } = await catalog.read((call, horizon) => call('findConflicts', dataid, paged, horizon));
        return { conflicts: items.map(conflictJson), next_cursor: encodeCursor(next) };
      },
    }),
    readRoute({
      path: '/api/v1/catalog/summary',
      operationId: 'getSummary',
      summary: "Get the caller's DataID, counts and services",
      query: z.object({}),
      answer: api.summarySchema,
      handle: async (dataid) => ({
        dataid,
        ...(await catalog.read((call, horizon) => call('summarize', dataid, horizon))),
        naming: catalog.config.tenants.find((tenant) => tenant.dataid === dataid)?.naming ?? 'plain',
        last_seen_lag_ms: catalog.config.metric_metadata.full_report_interval,
        conflict_window_ms: catalog.config.catalog.conflict_window,
      }),
    }),
    readRoute({
      path: '/api/v1/metadata',
      operationId: 'getPrometheusMetadata',
      summary: "Get each metric's type, help and unit, in Prometheus's format",
      query: api.metadataQuerySchema,
      answer: api.metadataSchema,
      handle: (dataid, query) => streamMetadata(catalog, dataid, query),
    }),
  ];
}
