// A message's contents, as events bring them and as actions give them.
import { z } from 'zod';
import { asLine } from '../../base/text.ts';
import type { Bytes } from '../../stores/keys/reply.ts';
import { describeBytes, type Encoding, encodingField, incomingBytes, showBytes, toBytes } from '../bytes.ts';
import { asText, jsonEscapeFor, shallowJson, textOrJson } from '../text-or-json.ts';
import { type Action, type Escape, hidden, Invalid } from '../vocabulary.ts';

export const incomingPayload = z.string().describe('As text when it is all printable, and otherwise as hex.');

/** The fields that go with it. */
export const payloadForms = {
  encoding: hidden(incomingBytes.encoding),
  json: hidden(z.unknown().optional().describe('Its value, if it is a JSON object or list of up to 1 MiB, 32 deep.')),
};

export const outgoingPayload = textOrJson.optional().meta({ model: 'required' });
export const outgoingEncoding = hidden(encodingField);
export const incomingHeaders = hidden(z.record(z.string(), z.string()).describe('Repeated ones are joined by ", ".'));
export const outgoingHeaders = hidden(z.record(z.string(), z.string()).optional());

export function describePayload(bytes: Bytes): { payload: string; encoding: Encoding; json?: unknown } {
  const { data: payload, encoding } = describeBytes(Buffer.from(bytes, 'latin1'));
  const json = shallowJson(payload);
  return json === undefined ? { payload, encoding } : { payload, encoding, json };
}

export function describeHeaders(pairs: Iterable<readonly [name: string, value: string]>): Record<string, string> {
  const joined = new Map<string, string>();
  for (const [name, value] of pairs) joined.set(name, joined.has(name) ? `${joined.get(name)}, ${value}` : value);
  return Object.fromEntries(joined);
}

/** `field` is the one to blame for text that is not in its encoding. */
export function payloadBytes(given: unknown, encoding: Encoding | undefined, field = 'payload'): Bytes {
  return toBytes(asText(given ?? ''), encoding, field).toString('latin1');
}

/** In contents that are written as JSON, a template's values are escaped as JSON. */
export function escapesJson(field: string): (action: Action) => Record<string, Escape | undefined> {
  return (action) => ({ [field]: jsonEscapeFor(action[field]) });
}

/** A message as a client prints it. */
export function showMessage(topic: string, payload: Bytes): string {
  return asLine(`${topic} ${showBytes(Buffer.from(payload, 'latin1'))}`);
}

/** For an action's `check`. */
export function blame(path: Invalid['path'], problem: string | undefined): void {
  if (problem) throw new Invalid(path, problem);
}
