import { z } from 'zod';
import { atrField } from '../../../kit/card/fields.ts';
import { buildNdef, type NdefRecord, recordsField } from '../../../kit/card/ndef.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { Invalid, said } from '../../../kit/vocabulary.ts';
import { parseTarget } from '../../../transport/address.ts';
import { MAX_FILE_BYTES, NLEN_BYTES } from './packets.ts';
import { VPCD_PORT } from './vpcd.ts';

const HOLDING = String.raw`\b(?:(?:with|and|for|holding|containing|(?:that\s+)?(?:holds|has|contains|opens|says|reads|(?:links|points)\s+to))\s+)`;
const QUOTED = `["'“\`]([^]*?)["'”\`]`;
const URI = String.raw`((?:[a-z][a-z\d+.-]*://|(?:tel|mailto|sms|geo|urn):)\S*[^\s,;.])`;

export const params = {
  uri: said(
    z.string().min(1).optional().describe('A URI for the tag to hold.'),
    new RegExp(
      String.raw`${HOLDING}?\b(?:the|an?)\s+(?:url|uri|link)\s+(?:to\s+)?(?:${QUOTED}|${URI})|${HOLDING}(?:(?:url|uri|link)\s+)?(?:${URI})|${HOLDING}(?:url|uri|link)\s+${QUOTED}`,
      'i',
    ),
    (found) => found.slice(1).find(Boolean),
  ),
  text: said(
    z.string().optional().describe('A text for the tag to hold.'),
    new RegExp(
      String.raw`(?:${HOLDING}(?:the\s+)?(?:text|message)|(?<=\btag\s+)(?:that\s+says|saying))\s+${QUOTED}`,
      'i',
    ),
  ),
  records: recordsField
    .default([])
    .describe('NDEF records, after those two. Each is {uri}, {text} or {mime_type, data}.'),
  read_only: said(
    z.boolean().default(false).describe('Readers may not write to the tag.'),
    /\b(?:(?:that|which|and)\s+is\s+)?(read[ -]?only|write[ -]protected)\b/i,
    () => true,
  ),
  capacity: z
    .int()
    .min(3)
    .max(MAX_FILE_BYTES - NLEN_BYTES)
    .default(8192)
    .describe('The longest NDEF message, in bytes.'),
  atr: atrField,
  vpcd: said(
    z
      .string()
      .refine((text) => parseTarget(text, VPCD_PORT), `must be like 127.0.0.1:${VPCD_PORT}`)
      .optional()
      .describe('The host:port of a vpcd to connect to, in place of listening.'),
    /\b(?:(?:(?:that|and)\s+)?(?:connect(?:s|ed)\s+to|in|via)\s+)?(?:the\s+)?vpcd\s+(?:at\s+|on\s+)?((?:[\w.-]+|\[[\da-f:]+\]):\d+|localhost|\d+(?:\.\d+){3})/i,
  ),
};

export type Params = ParamsOf<typeof params>;

export function messageFor(records: readonly NdefRecord[], { capacity }: Params): Buffer {
  const message = records.length > 0 ? buildNdef(records) : Buffer.alloc(0);
  if (message.length <= capacity) return message;
  throw new Invalid(['records'], `take ${message.length} bytes, and the tag's capacity is ${capacity}`);
}

export function firstMessage(given: Params): Buffer {
  const { uri, text, records } = given;
  return messageFor([...(uri ? [{ uri }] : []), ...(text === undefined ? [] : [{ text }]), ...records], given);
}
