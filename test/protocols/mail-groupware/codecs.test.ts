import fc from 'fast-check';
import PostalMime from 'postal-mime';
import { expect, test } from 'vitest';
import { dotted, MailWire } from '../../../src/kit/mail-wire.ts';
import { decodeName, encodeName, nameMatches } from '../../../src/protocols/mail-groupware/imap/names.ts';
import { formatSet, includes, readRanges, settled } from '../../../src/protocols/mail-groupware/imap/sequences.ts';
import { structure } from '../../../src/protocols/mail-groupware/imap/structure.ts';
import { Cursor, formatTime, nstring } from '../../../src/protocols/mail-groupware/imap/syntax.ts';
import { encodeReply, readReply } from '../../../src/protocols/mail-groupware/smtp/codec.ts';
import { compose } from '../../../src/stores/mail/draft.ts';
import {
  decodeBody,
  decodeWords,
  encodeWords,
  quotedPrintable,
  replaced,
  toText,
  withCrlf,
} from '../../../src/stores/mail/encodings.ts';
import { parseMessage } from '../../../src/stores/mail/mime.ts';
import { leavesOf, readMessage } from '../../../src/stores/mail/reading.ts';
import { buffers, byteText, holds, piecesOf, splits } from '../../fuzz/properties.ts';
import { crlf, SAMPLES } from '../../support/mail.ts';

const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 200, size: 'max' });
const words = textOf(...'ab =?_"\\.;é☕😀');

test('a dot-ended block comes back whole however it is split, and what follows it is untouched', () =>
  holds(textOf('.', '\r\n', '\n', '\r', 'a', '\xff'), splits, async (text, lengths) => {
    const pieces = piecesOf(Buffer.from(`${dotted(`${text}\r\n`)}next\r\n`, 'latin1'), lengths);
    const wire = new MailWire({ read: async () => pieces.shift() });
    expect([await wire.block(text.length + 2), await wire.line(10)]).toEqual([`${text}\r\n`, 'next']);
  }));

test('replacing bytes gives what replaceAll does', () =>
  holds(
    textOf(...'\r\n.\xff'),
    fc.constantFrom('\n', '\r\n', '\r\n.'),
    fc.constantFrom('', '\n', '\r\n..'),
    (text, from, to) => {
      expect(replaced(text, from, to)).toBe(text.replaceAll(from, to));
    },
  ));

test('quoted-printable drops a soft break with its padding, and keeps a stray mark', () => {
  expect(decodeBody('a= \t\r\nb=3d=zz= c=', 'quoted-printable')).toBe('ab==zz= c');
});

test('any text makes one SMTP reply', () =>
  holds(byteText, async (text) => {
    const lines = encodeReply(550, text).split('\r\n');
    expect(lines.join('')).toMatch(/^[ -~]+$/);
    expect((await readReply(async () => lines.shift())).code).toBe(550);
    expect(lines).toEqual(['']);
  }));

test('encoded words and quoted-printable come back', () =>
  holds(words, buffers(), (text, buffer) => {
    expect(decodeWords(encodeWords(text))).toBe(text);
    const encoded = quotedPrintable(buffer.toString('latin1'));
    expect(encoded.split('\r\n').filter(({ length }) => length > 76)).toEqual([]);
    expect(decodeBody(encoded, 'quoted-printable')).toBe(buffer.toString('latin1'));
  }));

test('a composed message reads the same here and in postal-mime', () =>
  holds(words, textOf(...'a \n.=é-'), words, buffers(), async (title, text, name, buffer) => {
    const [subject, filename] = [`<${title}>`, `a${name.replaceAll('=?', '').slice(0, 100).toWellFormed()}z`];
    const attachments = [{ filename, data: buffer.toString('hex'), encoding: 'hex' }];
    const { raw } = compose({ from: 'Zoë <a@example.test>', subject, text: `${text}x`, html: 'é', attachments });
    expect(raw.split('\r\n').filter((line) => line.length > 998 || /[^ -~]/.test(line))).toEqual([]);
    const file = { filename, data: buffer.toString('base64') };
    expect(readMessage(raw)).toMatchObject({ from: 'a@example.test', subject, text: `${text}x`, attachments: [file] });
    const other = await PostalMime.parse(raw, { attachmentEncoding: 'base64' });
    expect([other.from.name, other.text.trimEnd(), other.attachments[0].content]).toEqual([
      'Zoë',
      `${text}x`,
      file.data,
    ]);
  }));

test('a line break in a field never starts a header', () => {
  const text = 'a\r\nEvil: yes\r\n\r\nbody';
  const draft = { from: text, to: text, cc: text, subject: text, headers: { 'X-A': text } };
  const { raw } = compose({ ...draft, attachments: [{ filename: text, data: '' }] });
  expect(raw).not.toMatch(/^Evil/m);
  expect(readMessage(raw)).toMatchObject({ text: '', headers: { 'x-a': 'a Evil: yes body' } });
});

test('damaged MIME always has a structure that parses', () =>
  holds(fc.constantFrom(...Object.values(SAMPLES)), fc.nat(900), fc.nat(60), byteText, (raw, at, length, noise) => {
    const damaged = withCrlf(raw.slice(0, at) + noise + raw.slice(at + length));
    const cursor = new Cursor(structure(parseMessage(damaged), true));
    expect([Array.isArray(cursor.value()), cursor.isAtEnd]).toEqual([true, true]);
    expect(readMessage(damaged).subject).toBeTypeOf('string');
  }));

test('parts past the limits are opaque, and nothing is lost', () => {
  const deep = parseMessage(`${'Content-Type: message/rfc822\r\n\r\n'.repeat(5000)}x`);
  expect(structure(deep, false).match(/rfc822/g)).toHaveLength(32);
  const wide = leavesOf(
    parseMessage(crlf(`Content-Type: multipart/mixed; boundary=b\n\n${'--b\n\nx\n'.repeat(5000)}end`)),
  );
  expect([wide.length, wide.at(-1).body.endsWith('end')]).toEqual([1000, true]);
});

test.for([
  ['=?utf-8?B?w6nD?= =?utf-8?B?qQ==?= x', 'éé x'],
  ['=?windows-1252?Q?=80_5?=', '€ 5'],
  ['=?koi8-r?B?5ME=?=', 'Да'],
  ['=?ISO-2022-JP?B?GyRCRnwbKEI=?= =?ISO-2022-JP?B?GyRCS1wbKEI=?=', '日本'],
  ['=?no-such?Q?=C3=A9?=', 'é'],
  ['voil\xc3\xa0', 'voilà'],
  ['caf\xe9', 'café'],
])('the subject %s is read', ([value, subject]) => {
  expect(readMessage(`Subject: ${value}\r\n\r\n`).subject).toBe(subject);
});

test('a body in UTF-16 is read', () => expect(toText('\xe9\0', 'utf-16le')).toBe('é'));

test("IMAP's strings, names, times and sets come back", () =>
  holds(
    byteText,
    words,
    fc.nat(),
    fc.uniqueArray(fc.integer({ min: 1, max: 30 }), { minLength: 1 }),
    (bytes, name, secs, numbers) => {
      expect(new Cursor(nstring(bytes)).string()).toBe(bytes.replaceAll('\0', '\x80'));
      expect(decodeName(encodeName(`${name}&-`))).toBe(`${name}&-`);
      expect(new Cursor(formatTime(secs * 1000)).time()).toBe(secs * 1000);
      const ranges = settled(readRanges(new Cursor(formatSet(numbers))), 0);
      for (let number = 0; number < 32; number++) expect(includes(ranges, number)).toBe(numbers.includes(number));
    },
  ));

test("LIST's wildcards match as a regular expression would", () => {
  const short = (units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
  return holds(short('a/*%'), short('ab/'), (pattern, name) => {
    const expression = new RegExp(`^${pattern.replaceAll('*', '.*').replaceAll('%', '[^/]*')}$`);
    expect(nameMatches(pattern, name)).toBe(expression.test(name));
  });
});
