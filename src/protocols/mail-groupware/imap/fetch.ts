// The items of FETCH (RFC 3501, 6.4.5).
import type { Bytes } from '../../../stores/mail/encodings.ts';
import type { Message } from '../../../stores/mail/mailbox.ts';
import type { Part } from '../../../stores/mail/mime.ts';
import { envelope, structure } from './structure.ts';
import { BadSyntax, type Cursor, formatTime, literal, nstring } from './syntax.ts';

const MAX_ITEMS = 100;
const FAST = ['FLAGS', 'INTERNALDATE', 'RFC822.SIZE'];
const MACROS = new Map([
  ['FAST', FAST],
  ['ALL', [...FAST, 'ENVELOPE']],
  ['FULL', [...FAST, 'ENVELOPE', 'BODY']],
]);

export interface Fetched {
  message: Message;
  raw: Bytes;
  flags(): string;
  /** Parsed on first use. */
  root(): Part;
}

interface Item {
  /** As the response has it. */
  name: string;
  marksSeen?: boolean;
  value(fetched: Fetched): Bytes;
}

const PLAIN = new Map<string, Omit<Item, 'name'>>([
  ['UID', { value: ({ message }) => String(message.uid) }],
  ['FLAGS', { value: ({ flags }) => flags() }],
  ['INTERNALDATE', { value: ({ message }) => formatTime(message.time) }],
  ['RFC822.SIZE', { value: ({ message }) => String(message.size) }],
  ['ENVELOPE', { value: ({ root }) => envelope(root().fields) }],
  ['BODY', { value: ({ root }) => structure(root(), false) }],
  ['BODYSTRUCTURE', { value: ({ root }) => structure(root(), true) }],
  ['RFC822', { value: ({ raw }) => literal(raw), marksSeen: true }],
  ['RFC822.HEADER', { value: ({ root }) => literal(root().header) }],
  ['RFC822.TEXT', { value: ({ root }) => literal(root().body), marksSeen: true }],
]);

export function plainItem(name: string): Item {
  const item = PLAIN.get(name);
  if (!item) throw new BadSyntax(`Unknown item ${name}`);
  return { name, ...item };
}

/** A message that is no multipart has one part, which is itself. */
function partAt(root: Part, path: readonly number[]): Part | undefined {
  const partsOf = (message: Part): Part[] => (message.children.length > 0 ? message.children : [message]);
  let part: Part | undefined;
  for (const number of path) {
    part = (part ? (part.message ? partsOf(part.message) : part.children) : partsOf(root))[number - 1];
    if (!part) break;
  }
  return part;
}

function sectionOf(fetched: Fetched, path: readonly number[], kind: string, names: ReadonlySet<string>): Bytes {
  if (path.length === 0 && kind === '') return fetched.raw;
  const part = partAt(fetched.root(), path);
  if (kind === '' || kind === 'MIME') return (kind ? part?.header : part?.body) ?? '';
  const message = path.length === 0 ? fetched.root() : part?.message;
  if (!message) return '';
  if (kind === 'TEXT' || kind === 'HEADER') return kind === 'TEXT' ? message.body : message.header;
  const chosen = message.fields.filter(({ name }) => names.has(name) === (kind === 'HEADER.FIELDS'));
  return `${chosen.map(({ raw }) => (raw.endsWith('\n') ? raw : `${raw}\r\n`)).join('')}\r\n`;
}

/** What follows the `[` of BODY or BODY.PEEK. */
function sectionItem(cursor: Cursor, marksSeen: boolean): Item {
  const label = (cursor.match(/[\w.]{1,400}/y)?.[0] ?? '').toUpperCase();
  const [whole, numbers = '', kind = ''] =
    /^((?:[1-9]\d{0,9}(?:\.(?!$)|$))*)(|MIME|TEXT|HEADER(?:\.FIELDS(?:\.NOT)?)?)$/.exec(label) ?? [];
  if (whole === undefined || (kind === 'MIME' && !numbers)) throw new BadSyntax('Invalid section');
  const path = numbers.split('.').filter(Boolean).map(Number);
  const nextName = () => ({ isAtom: !cursor.sees('"') && !cursor.sees('{'), name: cursor.string() });
  const names = kind.includes('FIELDS') ? cursor.space().list(nextName) : undefined;
  if (names?.length === 0 || names?.some(({ name }) => !/^[!-9;-~]{1,200}$/.test(name)))
    throw new BadSyntax('Invalid header list');
  cursor.need(/\]/y, 'a closing bracket');
  const [, start, length = Infinity] = cursor.match(/<(\d{1,10})(?:\.([1-9]\d{0,9}))?>/y) ?? [];
  // Some clients look for the item as they wrote it.
  const listed = names?.map(({ isAtom, name }) => (isAtom ? name : nstring(name)).toUpperCase());
  const wanted = new Set(names?.map(({ name }) => name.toLowerCase()));
  return {
    name: `BODY[${label}${listed ? ` (${listed.join(' ')})` : ''}]${start ? `<${Number(start)}>` : ''}`,
    marksSeen,
    value(fetched) {
      const bytes = sectionOf(fetched, path, kind, wanted);
      return literal(start ? bytes.slice(Number(start), Number(start) + Number(length)) : bytes);
    },
  };
}

export function readItems(cursor: Cursor): Item[] {
  const next = (): Item[] => {
    const name = cursor.keyword();
    if ((name === 'BODY' || name === 'BODY.PEEK') && cursor.takes('[')) return [sectionItem(cursor, name === 'BODY')];
    return (MACROS.get(name) ?? [name]).map(plainItem);
  };
  const items = cursor.sees('(') ? cursor.list(next).flat() : next();
  if (items.length === 0 || items.length > MAX_ITEMS) throw new BadSyntax(`Expected 1 to ${MAX_ITEMS} items`);
  return items;
}
