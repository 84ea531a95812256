import { z } from 'zod';
import type { ReadRoute } from './route.ts';

const errorSchema = z.object({ message: z.string().describe('What went wrong, and what would work.') });

const FAILURES = {
  400: 'A parameter is wrong.',
  401: 'The token is missing or unknown.',
  503: 'The feature is off, or its database is down or not shared.',
};

function response(description: string, schema: z.ZodType): object {
  return { description, content: { 'application/json': { schema: z.toJSONSchema(schema, { io: 'input' }) } } };
}

function operation({ operationId, summary, query, answer }: ReadRoute): object {
  const { properties = {}, required = [] } = z.toJSONSchema(query, { io: 'input' });
  const parameters = Object.entries(properties).map(([name, property]) => {
    const { description, ...schema } = property as { description?: string };
    return { name, in: 'query', required: required.includes(name), description, schema };
  });
  const failures = Object.entries(FAILURES).map(([status, description]) => [
    status,
    response(description, errorSchema),
  ]);
  return {
    operationId,
    summary,
    parameters,
    responses: { 200: response('OK.', answer), ...Object.fromEntries(failures) },
  };
}

export function openApiDocument(routes: ReadRoute[]): object {
  return {
    openapi: '3.1.0',
    info: {
      title: 'metricmeta read API',
      version: '1',
      description: "Every answer is limited to the DataID of the caller's token.",
    },
    security: [{ token: [] }, {}],
    components: {
      securitySchemes: {
        token: { type: 'http', scheme: 'bearer', description: "A tenant's token, which may be a read-only one." },
      },
    },
    paths: Object.fromEntries(routes.map((route) => [route.path, { get: operation(route) }])),
  };
}
