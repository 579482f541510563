// LDIF (RFC 2849): entries and change records.
import { type Source, sourceFault } from '../../base/source.ts';
import { unknownScheme } from '../../base/stored-password.ts';
import { clip } from '../../base/text.ts';
import type { Note } from '../data/seed.ts';
import { type Attribute, type Change, OPERATIONS, type Update } from './entry.ts';
import { attributeKey, type Dn, dnKey, dnText, isAttributeName, parseDn } from './names.ts';
import { DirectoryError } from './result.ts';
import { toValue, type Value } from './values.ts';

export interface LdifRecord {
  update: Update;
  /** Absent for an entry that is written as an object. */
  line?: number;
  /** It has no changetype, so it says what an entry is, and replaces one that is there. */
  isContent: boolean;
}

interface Line {
  number: number;
  /** In lower case. A line that ends a change has `-`. */
  word: string;
  name: string;
  value: Value;
}

class LineFault extends Error {
  readonly line: number;

  constructor({ number }: Pick<Line, 'number'>, problem: string) {
    super(problem);
    this.line = number;
  }
}

/** The lines of each record, unfolded and without comments. */
function* blocksOf(text: string): Generator<{ number: number; text: string }[]> {
  let block: { number: number; text: string }[] = [];
  const lines = `${text}\n\n`.split(/\r*\n|\r/);
  for (const [at, line] of lines.entries()) {
    const last = block.at(-1);
    // Editors leave spaces on empty lines. Before a further fold, such a line is a fold itself.
    const isBlank = line.trim() === '' && !(last && line && lines[at + 1]?.startsWith(' '));
    if (isBlank) {
      yield block.filter((one) => !one.text.startsWith('#'));
      block = [];
    } else if (last && /^[ \t]/.test(line)) last.text += line.slice(1);
    else block.push({ number: at + 1, text: line });
  }
}

function readLine(line: { number: number; text: string }): Line {
  const { number, text } = line;
  if (text.trim() === '-') return { number, word: '-', name: '-', value: '' };
  if (/^\s/.test(text))
    throw new LineFault(line, 'a line that starts with a space continues one, and none is before it');
  const [, written = '', mark, rest = ''] = /^([^:]*):([:<]?)(.*)$/s.exec(text) ?? [];
  const [name, given] = [written.trim(), rest.trim()];
  if (!isAttributeName(name))
    throw new LineFault(line, 'this is not "name: value". A line that continues a value starts with one space');
  if (mark === '<') throw new LineFault(line, `${name} names a file or a URL, which is not read. Write it in base64`);
  if (mark && (/[^A-Za-z\d+/]/.test(given.replace(/==?$/, '')) || given.length % 4 !== 0))
    throw new LineFault(line, `the value of ${name} is not base64, which two colons stand for`);
  return { number, word: name.toLowerCase(), name, value: mark ? toValue(Buffer.from(given, 'base64')) : given };
}

function dnOf(line: Line): Dn {
  try {
    return parseDn(String(line.value));
  } catch (error) {
    throw error instanceof DirectoryError ? new LineFault(line, error.message) : error;
  }
}

function attributesOf(head: Line, lines: Line[]): Attribute[] {
  if (lines.length === 0) throw new LineFault(head, 'the entry has no attributes. An empty line ends an entry');
  return lines.map((line) => {
    if (line.word === '-' || line.word === 'changetype')
      throw new LineFault(line, 'a change needs its changetype on the line after its dn');
    return { name: line.name, values: [line.value] };
  });
}

function changesOf(lines: Line[]): Change[] {
  const changes: (Change & { values: Value[] })[] = [];
  let open: (typeof changes)[number] | undefined;
  for (const line of lines) {
    const operation = OPERATIONS.find((known) => known === line.word);
    if (line.word === '-') open = undefined;
    else if (open && attributeKey(open.name) === attributeKey(line.name)) open.values.push(line.value);
    else if (open) throw new LineFault(line, `a value of ${open.name} is due, or a line with "-" to end its change`);
    else if (!operation) throw new LineFault(line, `a change starts with ${OPERATIONS.join(' or ')}`);
    else {
      open = { operation, name: String(line.value), values: [] };
      changes.push(open);
    }
  }
  return changes;
}

function renaming(dn: Dn, kind: Line, lines: Line[]): Update {
  const [rdn, drops, superior, extra] = lines;
  if (rdn?.word !== 'newrdn' || drops?.word !== 'deleteoldrdn' || !/^[01]$/.test(String(drops.value)))
    throw new LineFault(kind, 'newrdn must follow, and then deleteoldrdn with 0 or 1');
  const stray = superior?.word === 'newsuperior' ? extra : superior;
  if (stray) throw new LineFault(stray, 'only newsuperior may follow deleteoldrdn');
  return { kind: 'rename', dn, rdn: dnOf(rdn), dropsOldRdn: drops.value === '1', superior: superior && dnOf(superior) };
}

function recordOf(head: Line, lines: Line[]): LdifRecord {
  if (head.word !== 'dn') throw new LineFault(head, 'an entry starts with "dn:", and has no empty line inside it');
  const second = lines.find(({ word }) => word === 'dn');
  if (second) throw new LineFault(second, 'an empty line is missing before this entry');
  const [dn, [kind, ...rest]] = [dnOf(head), lines];
  if (dn.length === 0) throw new LineFault(head, 'the DN is empty');
  if (kind?.word === 'control') throw new LineFault(kind, 'controls are not supported in data');
  const isContent = kind?.word !== 'changetype';
  const record = (update: Update): LdifRecord => ({ update, line: head.number, isContent });
  if (!kind || isContent) return record({ kind: 'add', dn, attributes: attributesOf(head, lines) });
  const type = String(kind.value).toLowerCase();
  if (type === 'add') return record({ kind: 'add', dn, attributes: attributesOf(head, rest) });
  if (type === 'modify') return record({ kind: 'modify', dn, changes: changesOf(rest) });
  if (type === 'modrdn' || type === 'moddn') return record(renaming(dn, kind, rest));
  if (type !== 'delete') throw new LineFault(kind, `"${clip(type, 40)}" is not add, modify, delete or modrdn`);
  if (rest[0]) throw new LineFault(rest[0], 'nothing may follow changetype: delete');
  return record({ kind: 'delete', dn });
}

export function parseLdif(source: Source, note: Note): LdifRecord[] {
  const records: LdifRecord[] = [];
  const seen = new Map<string, number>();
  const schemes = new Set<string>();
  try {
    for (const block of blocksOf(source.text)) {
      const lines = block.map(readLine);
      if (lines[0]?.word === 'version' && lines.shift()?.value !== '1')
        throw new LineFault(block[0] as (typeof block)[0], 'only version 1 exists');
      const [head, ...rest] = lines;
      // Without -L, ldapsearch ends its output with the search's own result.
      if (!head || (head.word === 'search' && rest[0]?.word === 'result')) continue;
      const record = recordOf(head, rest);
      const key = dnKey(record.update.dn);
      if (record.isContent && seen.has(key))
        throw new LineFault(head, `${clip(dnText(record.update.dn), 80)} is on line ${seen.get(key)} already`);
      if (record.isContent) seen.set(key, head.number);
      records.push(record);
      for (const { word, value, number } of rest) {
        const scheme = word === 'userpassword' && unknownScheme(value);
        if (!scheme || schemes.has(scheme)) continue;
        schemes.add(scheme);
        note(`${source.name}:${number}: nobody can log in with a {${scheme}} password. Use {SSHA}, or plain text.`);
      }
    }
  } catch (error) {
    throw error instanceof LineFault ? sourceFault(source, error.line, error.message) : error;
  }
  if (records.length === 0) throw sourceFault(source, 1, 'there is no entry');
  return records;
}

/** One entry, with base64 for each value that would not be read back as it is. */
export function formatLdif(dn: string, attributes: readonly Attribute[]): string {
  const line = (name: string, value: Value): string =>
    typeof value === 'string' && !/^[\s:<]|\s$|[\p{C}\u2028\u2029]/u.test(value)
      ? `${name}: ${value}\n`
      : `${name}:: ${Buffer.from(value).toString('base64')}\n`;
  const lines = attributes.flatMap(({ name, values }) => values.map((value) => line(name, value)));
  return `${line('dn', dn)}${lines.join('')}\n`;
}
