// How a tool is declared, and what all tools share.
import type { ToolAnnotations } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { RunError } from '../base/errors.ts';
import type { Fields } from '../base/json.ts';
import type { Desk } from '../desk/desk.ts';

export const READS: ToolAnnotations = { readOnlyHint: true, openWorldHint: false };
export const ADDS: ToolAnnotations = { destructiveHint: false };
export const CHANGES: ToolAnnotations = { destructiveHint: true, idempotentHint: true, openWorldHint: false };
export const SENDS: ToolAnnotations = { destructiveHint: true };

export const id = z.int().min(1);

/** A client's failure, whose message may hold the server's own words. */
export class QuotingError extends RunError {}

export interface Call {
  desk: Desk;
  /** Aborts when the caller gives up. */
  signal: AbortSignal;
  /** Runs one operator action of the caller's. It gives what the action made, and what netget warned of meanwhile. */
  apply(action: Fields): Promise<{ made: unknown; warnings: string[] }>;
}

export interface Tool {
  about: string;
  hints: ToolAnnotations;
  input: z.ZodType;
  /** The arguments are an operator action's fields, which the engine validates in every spelling that it takes. */
  isAction?: boolean;
  output: z.ZodObject;
  run(input: never, call: Call): unknown;
}

export function tool<I extends z.ZodRawShape, O extends z.ZodRawShape>(declared: {
  about: string;
  hints: ToolAnnotations;
  input: I;
  isAction?: boolean;
  output: O;
  run(input: z.output<z.ZodObject<I>>, call: Call): z.input<z.ZodObject<O>> | Promise<z.input<z.ZodObject<O>>>;
}): Tool {
  return { ...declared, input: z.strictObject(declared.input), output: z.object(declared.output) };
}

export function paging(limit: number): { limit: z.ZodDefault<z.ZodInt>; offset: z.ZodDefault<z.ZodInt> } {
  return { limit: z.int().min(1).max(100).default(limit), offset: z.int().min(0).default(0) };
}

export const pageFields = {
  total: z.int(),
  next_offset: z.int().optional().describe('Pass it as offset for more.'),
};

export function pageOf<T>(
  all: readonly T[],
  { limit, offset }: { limit: number; offset: number },
): { items: T[]; total: number; next_offset?: number } {
  const end = offset + limit;
  return { items: all.slice(offset, end), total: all.length, next_offset: end < all.length ? end : undefined };
}
