// A payload that a handler may give as text, or as a JSON value.
import { z } from 'zod';
import { nestsDeeperThan, tryJson } from '../base/json.ts';
import type { Escape } from './vocabulary.ts';

const MAX_JSON_BYTES = 1024 * 1024;
const MAX_JSON_DEPTH = 32;

export const textOrJson = z
  .union([z.string(), z.unknown().nonoptional()])
  .describe('Text, or any other JSON value to send as JSON.');

export function asText(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** A template that is written as JSON keeps a peer's text inside its strings. */
export function jsonEscapeFor(written: unknown): Escape | undefined {
  return typeof written === 'string' && /^\s*(?:\[\s*(?:["[\d]|\{\s*")|\{\s*")/.test(written) ? 'json' : undefined;
}

/** The object or list that a peer's text holds, unless it is over 1 MiB or nests deeply. */
export function shallowJson(text: string): unknown {
  const json = text.length <= MAX_JSON_BYTES && /^\s*[[{]/.test(text) ? tryJson(text) : undefined;
  return nestsDeeperThan(json, MAX_JSON_DEPTH) ? undefined : json;
}
