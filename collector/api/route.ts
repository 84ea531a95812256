import type { Readable } from 'node:stream';
import type { z } from 'zod';

/** A route that answers with one DataID's data. The server and the OpenAPI document are both made from these. */
export interface ReadRoute<
  Query extends z.ZodObject = z.ZodObject,
  Answer extends z.ZodType = z.ZodType,
  Parameters extends z.ZodObject = z.ZodObject,
  Body extends z.ZodObject = z.ZodObject,
> {
  /** Left out, GET. The others change a setting, and need a token that may write. */
  method?: 'POST' | 'DELETE';
  /** Each `:name` in it is one of `parameters`. */
  path: string;
  operationId: string;
  summary: string;
  parameters?: Parameters;
  query: Query;
  /** Sent as JSON. */
  body?: Body;
  answer: Answer;
  /** A stream is the answer's JSON text. */
  handle(
    dataid: number,
    query: z.output<Query>,
    parameters: z.output<Parameters>,
    body: z.output<Body>,
  ): Promise<z.output<Answer> | Readable>;
}

/** Checks a route's handler against its schemas. */
export function readRoute<
  Query extends z.ZodObject,
  Answer extends z.ZodType,
  Parameters extends z.ZodObject,
  Body extends z.ZodObject,
>(route: ReadRoute<Query, Answer, Parameters, Body>): ReadRoute {
  return route;
}
