import { isUtf8 } from 'node:buffer';
import { z } from 'zod';
import type { Fields } from '../base/json.ts';
import { type Action, hidden, Invalid } from './vocabulary.ts';

const ENCODINGS = ['utf8', 'hex', 'base64'] as const;
export type Encoding = (typeof ENCODINGS)[number];

export const encodingField = z.enum(ENCODINGS).optional().describe('How the bytes are written. The default is utf8.');

/** The fields of an action that sends bytes. */
export const outgoingBytes = { data: z.string(), encoding: encodingField };

/** The fields of an event that brings bytes. */
export const incomingBytes = {
  data: z.string().describe('The bytes: as text when all are printable, and otherwise as hex.'),
  encoding: z.enum(ENCODINGS),
  text: hidden(z.string().optional().describe('Printable data without the space and line ends around it.')),
};

export function isPrintable(bytes: Buffer): boolean {
  for (const byte of bytes) {
    if (byte === 0x7f || (byte < 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d)) return false;
  }
  return isUtf8(bytes);
}

export function describeBytes(bytes: Buffer): { data: string; encoding: Encoding; text?: string } {
  if (!isPrintable(bytes)) return { data: bytes.toString('hex'), encoding: 'hex' };
  const data = bytes.toString();
  return { data, encoding: 'utf8', text: data.trim() };
}

/** Buffer.from stops silently at a bad digit, so the text is checked first. `field` is the one to blame. */
export function toBytes(text: string, encoding: Encoding | undefined, field = 'data'): Buffer {
  if (encoding === undefined || encoding === 'utf8') return Buffer.from(text);
  const digits = text.replace(/\s+/g, '');
  if (encoding === 'base64') {
    const bare = digits.replace(/={1,2}$/, '');
    if (!/[^\w+/-]/.test(bare) && bare.length % 4 !== 1) return Buffer.from(bare, 'base64');
    throw new Invalid([field], 'is not base64. To send it as text, leave the encoding out');
  }
  const pairs = digits.replace(/^0x/i, '');
  if (!/[^\da-f]/i.test(pairs) && pairs.length % 2 === 0) return Buffer.from(pairs, 'hex');
  throw new Invalid([field], 'is not hex. Write two of 0-9 and a-f for each byte, or leave the encoding out for text');
}

export function bytesOf(action: { data: string; encoding?: Encoding }): Buffer {
  return toBytes(action.data, action.encoding);
}

function bytesField({ data, body, payload, value }: Fields): unknown {
  return data ?? body ?? payload ?? value;
}

/** An action that copies an event's bytes and names no encoding means those bytes, not their spelling. */
export function keepEncoding(action: Action, event: Fields): Action {
  if (action.encoding !== undefined || !event.encoding || event.encoding === 'utf8') return action;
  const sent = bytesField(action);
  return sent !== undefined && sent === bytesField(event) ? { ...action, encoding: event.encoding } : action;
}

/** Bytes as a client prints them: text as it is, and anything else as a line of hex. */
export function showBytes(bytes: Buffer): string {
  return isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : `${bytes.toString('hex')}\n`;
}
