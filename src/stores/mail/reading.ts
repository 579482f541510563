// What a message says, as a mail program would show it.
import { addressesIn, bareAddress } from './addresses.ts';
import { type Bytes, decodeBody, decodeWords, toBase64, toText, withLf } from './encodings.ts';
import { type Field, fieldValue, parameter, parameterText, withParameters } from './headers.ts';
import { type Part, parseMessage } from './mime.ts';

interface Attachment {
  filename: string;
  content_type: string;
  content_id?: string;
  size: number;
  data: string;
  encoding: 'base64';
}

export interface Reading {
  from: string;
  to: string;
  subject: string;
  text: string;
  html: string;
  attachments: Attachment[];
  headers: Record<string, string>;
}

export function leavesOf(part: Part): Part[] {
  return part.children.length > 0 ? part.children.flatMap(leavesOf) : [part];
}

export function textOf({ body, encoding, parameters }: Part): string {
  return withLf(toText(decodeBody(body, encoding), parameter(parameters, 'charset')));
}

/** The bare addresses in the fields with these names. */
export function addressesOf(fields: readonly Field[], ...names: string[]): string[] {
  return fields.filter(({ name }) => names.includes(name)).flatMap(({ value }) => addressesIn(value).map(bareAddress));
}

export function readMessage(raw: Bytes): Reading {
  const root = parseMessage(raw);
  const bodies = { plain: [] as string[], html: [] as string[] };
  const attachments: Attachment[] = [];
  for (const part of leavesOf(root)) {
    const { type, subtype, fields } = part;
    const disposition = withParameters(fieldValue(fields, 'content-disposition') ?? '');
    const filename = parameterText(disposition.parameters, 'filename') ?? parameterText(part.parameters, 'name') ?? '';
    const isShown = type === 'text' && !filename && disposition.main.toLowerCase() !== 'attachment';
    if (isShown && (subtype === 'plain' || subtype === 'html')) {
      bodies[subtype].push(textOf(part));
      continue;
    }
    const bytes = decodeBody(part.body, part.encoding);
    const id = fieldValue(fields, 'content-id')?.replace(/^<|>$/g, '');
    attachments.push({
      filename,
      content_type: `${type}/${subtype}`,
      ...(id && { content_id: toText(id) }),
      size: bytes.length,
      data: toBase64(bytes),
      encoding: 'base64',
    });
  }
  const headers = new Map<string, string>();
  for (const { name, value } of root.fields) {
    if (name) headers.set(name, `${headers.has(name) ? `${headers.get(name)}\n` : ''}${decodeWords(value)}`);
  }
  return {
    from: addressesOf(root.fields, 'from').join(', '),
    to: addressesOf(root.fields, 'to').join(', '),
    subject: decodeWords(fieldValue(root.fields, 'subject') ?? ''),
    // The wire gives each message a last line end, whether or not its author did.
    text: bodies.plain.join('\n').replace(/\n$/, ''),
    html: bodies.html.join('\n').replace(/\n$/, ''),
    attachments,
    headers: Object.fromEntries(headers),
  };
}
