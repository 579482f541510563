// ENVELOPE, BODY and BODYSTRUCTURE (RFC 3501, 7.4.2).
import { addressList, type MailAddress } from '../../../stores/mail/addresses.ts';
import { type Bytes, trimmed } from '../../../stores/mail/encodings.ts';
import { type Field, fieldValue, type Parameters, parameter, withParameters } from '../../../stores/mail/headers.ts';
import type { Part } from '../../../stores/mail/mime.ts';
import { nstring } from './syntax.ts';

const listOf = (items: Bytes[], between = ' '): Bytes => (items.length > 0 ? `(${items.join(between)})` : 'NIL');
const pairs = (parameters: Parameters): Bytes => listOf(parameters.flat().map(nstring));

/** A host of NIL marks a group, so an address with no domain has an empty one. */
function address({ name, local, domain }: MailAddress): Bytes {
  return `(${nstring(name || undefined)} NIL ${nstring(local)} ${nstring(domain)})`;
}

export function envelope(fields: readonly Field[]): Bytes {
  const text = (name: string): Bytes => nstring(fieldValue(fields, name));
  const people = (wanted: string): Bytes[] =>
    fields
      .flatMap(({ name, value }) => (name === wanted ? addressList(value) : []))
      .map((entry) =>
        'group' in entry
          ? `(NIL NIL ${nstring(entry.group)} NIL)${entry.members.map(address).join('')}(NIL NIL NIL NIL)`
          : address(entry),
      );
  const lists = ['from', 'sender', 'reply-to', 'to', 'cc', 'bcc'].map((name, at) => {
    const own = people(name);
    return listOf(own.length === 0 && at < 3 ? people('from') : own, '');
  });
  return listOf([text('date'), text('subject'), ...lists, text('in-reply-to'), text('message-id')]);
}

function lineCount(body: Bytes): string {
  let count = 0;
  for (let at = body.indexOf('\n'); at >= 0; at = body.indexOf('\n', at + 1)) count++;
  return String(count);
}

function extensions({ fields }: Part): Bytes[] {
  const { main, parameters } = withParameters(fieldValue(fields, 'content-disposition') ?? '');
  const languages = (fieldValue(fields, 'content-language') ?? '').split(',').map(trimmed).filter(Boolean);
  return [
    main ? `(${nstring(main)} ${pairs(parameters)})` : 'NIL',
    listOf(languages.map(nstring)),
    nstring(fieldValue(fields, 'content-location')),
  ];
}

/** BODYSTRUCTURE is BODY with extensions. */
export function structure(part: Part, isExtended: boolean): Bytes {
  const { type, subtype, parameters, children, message, body } = part;
  if (children.length > 0) {
    const inner = children.map((child) => structure(child, isExtended)).join('');
    return listOf([inner, nstring(subtype), ...(isExtended ? [pairs(parameters), ...extensions(part)] : [])]);
  }
  const text = (name: string): Bytes => nstring(fieldValue(part.fields, name));
  const lacksCharset = type === 'text' && parameter(parameters, 'charset') === undefined;
  return listOf([
    nstring(type),
    nstring(subtype),
    pairs(lacksCharset ? [...parameters, ['charset', 'us-ascii']] : parameters),
    text('content-id'),
    text('content-description'),
    nstring(part.encoding),
    String(body.length),
    ...(message ? [envelope(message.fields), structure(message, isExtended)] : []),
    ...(message || type === 'text' ? [lineCount(body)] : []),
    ...(isExtended ? [text('content-md5'), ...extensions(part)] : []),
  ]);
}
