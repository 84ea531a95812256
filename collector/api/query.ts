import type { FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { SearchCursor } from '../catalog/store/search.ts';

class BadQueryError extends Error {
  readonly statusCode = 400;
}

function parse<Schema extends z.ZodObject>(schema: Schema, given: unknown, noun: string): z.output<Schema> {
  const result = schema.safeParse(given);
  if (result.success) return result.data;
  const issue = result.error.issues[0]!;
  if (issue.code !== 'unrecognized_keys')
    throw new BadQueryError(`${issue.path.join('.') || 'body'}: ${issue.message}`);
  const known = Object.keys(schema.shape).join(', ') || 'none';
  throw new BadQueryError(`${JSON.stringify(issue.keys[0])} is not a ${noun} of this route, which takes ${known}`);
}

/** A request's parameters. An empty one counts as left out, which is how forms send it. */
export function parseQuery<Schema extends z.ZodObject>(schema: Schema, request: FastifyRequest): z.output<Schema> {
  const given = Object.entries(request.query as object).filter(([, value]) => value !== '');
  return parse(schema, Object.fromEntries(given), 'parameter');
}

export function parseBody<Schema extends z.ZodObject>(schema: Schema, request: FastifyRequest): z.output<Schema> {
  return parse(schema, request.body, 'field');
}

const CURSOR = /^(\d{1,15}),(\d{1,15}),([ -~]*)$/;

export function encodeCursor(cursor: SearchCursor | undefined): string | undefined {
  return cursor && Buffer.from(`${cursor.from},${cursor.to},${cursor.after}`).toString('base64url');
}

export function withCursor<Query extends { cursor?: string }>({
  cursor,
  ...query
}: Query): Omit<Query, 'cursor'> & { cursor?: SearchCursor } {
  if (cursor === undefined) return query;
  const parts = CURSOR.exec(Buffer.from(cursor, 'base64url').toString());
  if (parts === null) throw new BadQueryError('cursor: use the next_cursor of the page before');
  return { ...query, cursor: { from: Number(parts[1]), to: Number(parts[2]), after: parts[3]! } };
}
