import type { Readable } from 'node:stream';
import type { z } from 'zod';

/** A GET route that answers with one DataID's data. The server and the OpenAPI document are both made from these. */
export interface ReadRoute<Query extends z.ZodObject = z.ZodObject, Answer extends z.ZodType = z.ZodType> {
  path: string;
  operationId: string;
  summary: string;
  query: Query;
  answer: Answer;
  /** A stream is the answer's JSON text. */
  handle(dataid: number, query: z.output<Query>): Promise<z.output<Answer> | Readable>;
}

/** Checks a route's handler against its schemas. */
export function readRoute<Query extends z.ZodObject, Answer extends z.ZodType>(
  route: ReadRoute<Query, Answer>,
): ReadRoute {
  return route;
}
