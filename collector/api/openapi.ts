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

function parametersIn(place: 'path' | 'query', schema: z.ZodObject = z.object({})): object[] {
  const { properties = {}, required = [] } = z.toJSONSchema(schema, { io: 'input' });
  return Object.entries(properties).map(([name, property]) => {
    const { description, ...rest } = property as { description?: string };
    return { name, in: place, required: required.includes(name), description, schema: rest };
  });
}

function operation({ method, operationId, summary, parameters, query, body, answer }: ReadRoute): object {
  const failures = Object.entries({
    ...FAILURES,
    ...(method && { 403: 'The token may only read, or its DataID is suspended.' }),
    ...(parameters && { 404: 'The DataID has none of that name.' }),
  });
  return {
    operationId,
    summary,
    parameters: [...parametersIn('path', parameters), ...parametersIn('query', query)],
    requestBody: body && { required: true, ...response(summary, body) },
    responses: {
      200: response('OK.', answer),
      ...Object.fromEntries(failures.map(([status, description]) => [status, response(description, errorSchema)])),
    },
  };
}

function pathsOf(routes: ReadRoute[]): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    (paths[route.path.replace(/:(\w+)/g, '{$1}')] ??= {})[(route.method ?? 'GET').toLowerCase()] = operation(route);
  }
  return paths;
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
    paths: pathsOf(routes),
  };
}
