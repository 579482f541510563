// A message as `data`, a handler, a model or a client's step writes it, and its bytes.
import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { formatAddresses } from './addresses.ts';
import { type Bytes, base64Lines, encodeWords, fromText, quotedPrintable } from './encodings.ts';
import { FLAG } from './flags.ts';

const FOLD_AT = 78;
const SPARED = { model: 'hidden' };
const DIGITS = { utf8: /^/, hex: /^[\da-f\s]*$/i, base64: /^[\w+/\s-]*(?:=\s*){0,2}$/ };

/** One address, several with commas, or a list. */
export const addressesField = z
  .union([z.string(), z.array(z.string())])
  .transform((given) => [given].flat().join(', '))
  .pipe(z.string().max(65_536));

const attachment = z
  .strictObject({
    filename: z.string().max(255),
    content_type: z
      .string()
      .regex(/^[\w.+-]{1,100}\/[\w.+-]{1,100}$/, 'must be a type such as application/pdf')
      .optional(),
    data: z.string(),
    encoding: z.enum(['utf8', 'hex', 'base64']).optional(),
  })
  .refine(
    ({ data, encoding = 'utf8' }) =>
      DIGITS[encoding].test(data) && (encoding !== 'hex' || data.replace(/\s/g, '').length % 2 === 0),
    { path: ['data'], message: 'is not in its encoding. To send it as text, leave the encoding out' },
  );

/** What a sender may give besides addresses, a subject and text. */
export const extraFields = {
  cc: addressesField.optional().meta(SPARED),
  html: z.string().optional().meta(SPARED),
  attachments: z.array(attachment).max(100).optional().meta(SPARED),
  headers: z
    .record(z.string().regex(/^(?!content-t|mime-version)[!-9;-~]{1,76}$/i), z.string(), {
      error: ({ code }) => (code === 'invalid_key' ? 'is not a header that can be set' : undefined),
    })
    .optional()
    .meta(SPARED),
  raw: z
    .string()
    .optional()
    .meta({ description: 'The whole message, in place of its parts.', ...SPARED }),
};

const NEEDED = { model: 'required' };

export const draftSchema = z.strictObject({
  from: addressesField.optional().meta(NEEDED),
  to: addressesField.optional().meta(NEEDED),
  subject: z.string().optional().meta(NEEDED),
  text: z.string().optional().meta(NEEDED),
  ...extraFields,
  date: z
    .string()
    .refine((text) => timeOf(text) !== undefined, 'must be a date such as 2024-02-29T10:00:00Z')
    .optional()
    .meta(SPARED),
  flags: z.array(z.string().regex(FLAG, 'must be a flag such as \\Seen')).max(32).optional().meta(SPARED),
});

export type Draft = z.output<typeof draftSchema>;

/** An ISO 8601 date, which is in UTC unless it says otherwise, or one as mail has it. */
export function timeOf(text: string): number | undefined {
  const isIso = /^\d{4}-\d\d-\d\d(?:$|[T ])/.test(text);
  if (text.length > 100 || !(isIso || /\d [a-z]{3} +\d{2,4} /i.test(text))) return undefined;
  const time = Date.parse(/:\d\d(?:\.\d+)?$/.test(text) && !/[+-]\d\d:\d\d$/.test(text) ? `${text}Z` : text);
  return time >= 0 && time < Date.UTC(10_000, 0) ? time : undefined;
}

const flat = (text: string): string => text.replace(/\p{Cc}+/gu, ' ');
const lines = (text: string): Bytes => fromText(text.replace(/\r\n?|\n/g, '\r\n'));

function field(name: string, value: string): Bytes {
  const folded = [`${name}:`];
  for (const [at, word] of ` ${value.trim()}`.split(/(?<! )(?= )/).entries()) {
    if (at > 0 && `${folded.at(-1)}${word}`.length > FOLD_AT) folded.push('');
    folded[folded.length - 1] += word;
  }
  return fromText(`${folded.join('\r\n')}\r\n`);
}

function textPart(subtype: string, text: string): Bytes {
  const bytes = lines(text);
  const isPlain = !/[^\t\r\n -~]/.test(bytes) && bytes.split('\r\n').every(({ length }) => length < 998);
  const encoding = `Content-Transfer-Encoding: ${isPlain ? '7bit' : 'quoted-printable'}`;
  return `Content-Type: text/${subtype}; charset=utf-8\r\n${encoding}\r\n\r\n${isPlain ? bytes : quotedPrintable(bytes)}`;
}

function filePart({ filename, content_type, data, encoding = 'utf8' }: z.output<typeof attachment>): Bytes {
  const percent = (byte: string): string => `%${byte.charCodeAt(0).toString(16).padStart(2, '0').toUpperCase()}`;
  const pieces = flat(filename).match(/.{1,20}/gu) ?? [];
  const name = /[^ -~]|["\\]|=\?/.test(filename)
    ? pieces.map((piece, at) => `filename*${at}*=${at ? '' : "utf-8''"}${fromText(piece).replace(/[^\w.-]/g, percent)}`)
    : [`filename="${filename}"`];
  const bytes = Buffer.from(encoding === 'utf8' ? data : data.replace(/\s/g, ''), encoding).toString('latin1');
  // A multipart or a message may not be in base64 (RFC 2045, 6.4).
  const type =
    !content_type || /^(?:multipart|message)\//i.test(content_type) ? 'application/octet-stream' : content_type;
  const disposition = `Content-Disposition: ${['attachment', ...name].join(';\r\n ')}`;
  return `Content-Type: ${type}\r\n${disposition}\r\nContent-Transfer-Encoding: base64\r\n\r\n${base64Lines(bytes)}`;
}

function multipart(subtype: string, parts: Bytes[]): Bytes {
  if (parts.length === 1) return parts[0] as Bytes;
  const boundary = `=_${randomUUID()}`;
  const body = parts.map((part) => `--${boundary}\r\n${part}\r\n`).join('');
  return `Content-Type: multipart/${subtype};\r\n boundary="${boundary}"\r\n\r\n${body}--${boundary}--\r\n`;
}

function headerOf(draft: Draft, time: number): Bytes {
  const addresses = (written = ''): string => formatAddresses([flat(written)]);
  const given = Object.entries(draft.headers ?? {}).map(([name, value]): [string, string] => [
    name,
    /^(?:from|sender|reply-to|to|cc)$/i.test(name) ? addresses(value) : encodeWords(flat(value)),
  ]);
  const ours = Object.entries({
    Date: new Date(time).toUTCString().replace('GMT', '+0000'),
    From: addresses(draft.from),
    To: addresses(draft.to),
    Cc: addresses(draft.cc),
    Subject: encodeWords(flat(draft.subject ?? '')),
    'Message-ID': `<${randomUUID()}@${/@([\w.-]{1,253})/.exec(draft.from ?? '')?.[1] ?? 'localhost'}>`,
    'MIME-Version': '1.0',
  }).filter(([name, value]) => value && !given.some(([other]) => other.toLowerCase() === name.toLowerCase()));
  return [...ours, ...given].map(([name, value]) => field(name, value)).join('');
}

/** A line break in any field stays inside that field. */
export function compose(draft: Draft): { raw: Bytes; time: number } {
  const { text, html, attachments = [] } = draft;
  const time = timeOf(draft.date ?? '') ?? Date.now();
  const bodies = [
    ...(text !== undefined || html === undefined ? [textPart('plain', text ?? '')] : []),
    ...(html === undefined ? [] : [textPart('html', html)]),
  ];
  const raw =
    draft.raw === undefined
      ? headerOf(draft, time) + multipart('mixed', [multipart('alternative', bodies), ...attachments.map(filePart)])
      : lines(draft.raw);
  return { raw: raw.endsWith('\r\n') ? raw : `${raw}\r\n`, time };
}
