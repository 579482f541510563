// Charsets, transfer encodings (RFC 2045) and encoded words (RFC 2047).
import { isUtf8 } from 'node:buffer';

/** Text of one byte to a character. `trim` and `\s` do not suit it, since they take the byte 0xA0 for a space. */
export type Bytes = string;

const ENCODED_WORD = /=\?([\w.:-]{1,40})(?:\*[\w-]{1,20})?\?([bq])\?([^?]*)\?=/gi;
/** Bytes whose encoded word fits on a line of 76 with a header's name. */
const WORD_BYTES = 39;
const LINE_LENGTH = 76;

export const fromText = (text: string): Bytes => Buffer.from(text).toString('latin1');
export const toBuffer = (bytes: Bytes): Buffer => Buffer.from(bytes, 'latin1');
export const toBase64 = (bytes: Bytes): string => toBuffer(bytes).toString('base64');
export const fromBase64 = (text: string): Bytes => Buffer.from(text, 'base64').toString('latin1');
/** A copy, since a slice keeps the whole of its source in memory. */
export const detached = (bytes: Bytes): Bytes => toBuffer(bytes).toString('latin1');

export function trimmed(bytes: Bytes): Bytes {
  let [start, end] = [0, bytes.length];
  while (start < end && bytes.charCodeAt(start) <= 0x20) start++;
  while (end > start && bytes.charCodeAt(end - 1) <= 0x20) end--;
  return bytes.slice(start, end);
}

/** As `replaceAll`, which takes seconds and gigabytes over a message with millions of matches. */
export function replaced(bytes: Bytes, from: Bytes, to: Bytes): Bytes {
  if (!bytes.includes(from)) return bytes;
  const [source, wanted, given] = [toBuffer(bytes), toBuffer(from), toBuffer(to)];
  const result = Buffer.allocUnsafe(Math.ceil(bytes.length * Math.max(1, to.length / from.length)));
  let length = 0;
  for (let at = 0; at < source.length; ) {
    let same = 0;
    while (same < wanted.length && source[at + same] === wanted[same]) same++;
    if (same < wanted.length) {
      result[length++] = source[at++] as number;
      continue;
    }
    for (let place = 0; place < given.length; place++) result[length++] = given[place] as number;
    at += same;
  }
  return result.toString('latin1', 0, length);
}

export function withCrlf(bytes: Bytes): Bytes {
  return /(?<!\r)\n/.test(bytes) ? replaced(replaced(bytes, '\r\n', '\n'), '\n', '\r\n') : bytes;
}

export function withLf(text: string): string {
  return toBuffer(replaced(fromText(text), '\r\n', '\n')).toString();
}

function decoded(buffer: Buffer, charset: string): string {
  const decoder = new TextDecoder(charset);
  // Unless it streams, Node 20 reads Windows-1252 as Latin-1.
  return decoder.decode(buffer, { stream: true }) + decoder.decode();
}

/** With no charset, or an unknown one, it is UTF-8 if it can be, and else Windows-1252. */
export function toText(bytes: Bytes, charset = ''): string {
  const buffer = toBuffer(bytes);
  if (/^utf-?8$/i.test(charset)) return buffer.toString();
  try {
    if (!/^(?:(?:us-)?ascii)?$/i.test(charset)) return decoded(buffer, charset);
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return isUtf8(buffer) ? buffer.toString() : decoded(buffer, 'windows-1252');
}

const HEX = Int8Array.from({ length: 256 }, (_, byte) =>
  '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()),
);

/** Decodes each `=XX`, or each `%XX`, and drops a mark that ends a line, with that line end. Any other mark stays. */
export function unescaped(bytes: Bytes, mark: '=' | '%'): Bytes {
  const buffer = toBuffer(bytes);
  const marker = mark.charCodeAt(0);
  const digit = (at: number): number => HEX[buffer[at] ?? 0] as number;
  let length = 0;
  for (let at = 0; at < buffer.length; at++) {
    if (buffer[at] === marker) {
      let next = at + 1;
      while (buffer[next] === 0x20 || buffer[next] === 0x09) next++;
      if (next === buffer.length || (buffer[next] === 0x0d && buffer[next + 1] === 0x0a)) {
        at = next + 1;
        continue;
      }
    }
    const isEscape = buffer[at] === marker && digit(at + 1) >= 0 && digit(at + 2) >= 0;
    buffer[length++] = isEscape ? digit(++at) * 16 + digit(++at) : (buffer[at] as number);
  }
  return buffer.toString('latin1', 0, length);
}

export function decodeBody(body: Bytes, encoding: string): Bytes {
  if (encoding === 'quoted-printable') return unescaped(body, '=');
  return encoding === 'base64' ? fromBase64(body) : body;
}

/** A header's value as text. Neighbouring words are joined first, since mailers split characters between them. */
export function decodeWords(value: Bytes): string {
  const runs: { bytes: Bytes; charset?: string }[] = [];
  let at = 0;
  for (const { 0: whole, 1: name = '', 2: kind = '', 3: data = '', index } of value.matchAll(ENCODED_WORD)) {
    const between = value.slice(at, index);
    if (at === 0 || trimmed(between)) runs.push({ bytes: between });
    const bytes = kind.toLowerCase() === 'b' ? fromBase64(data) : unescaped(data.replaceAll('_', ' '), '=');
    const [last, charset] = [runs.at(-1), name.toLowerCase()];
    // Each word of a stateful charset ends in a reset, and two escapes in a row are an error.
    if (last?.charset === charset && !charset.startsWith('iso-2022')) last.bytes += bytes;
    else runs.push({ bytes, charset });
    at = index + whole.length;
  }
  return [...runs, { bytes: value.slice(at) }].map(({ bytes, charset }) => toText(bytes, charset)).join('');
}

/** Text for a header, in ASCII and with no run too long to fold. */
export function encodeWords(text: string): string {
  if (!/[^ -~]|=\?|[^ ]{900}| {70}/.test(text)) return text;
  const words = [''];
  for (const character of text) {
    const bytes = fromText(character);
    if (`${words.at(-1)}${bytes}`.length > WORD_BYTES) words.push('');
    words[words.length - 1] += bytes;
  }
  return words.map((word) => `=?utf-8?B?${toBase64(word)}?=`).join(' ');
}

export function base64Lines(bytes: Bytes): string {
  return toBase64(bytes).replace(/.{76}(?!$)/g, '$&\r\n');
}

export function quotedPrintable(bytes: Bytes): string {
  const escaped = (byte: string): string => `=${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`;
  const wrapped = (line: string): string => {
    const pieces: string[] = [];
    for (let at = 0; at < line.length; ) {
      const piece = line.slice(at, at + LINE_LENGTH - 1).replace(/=.?$/, '');
      pieces.push(piece);
      at += piece.length;
    }
    return pieces.join('=\r\n');
  };
  return bytes
    .split('\r\n')
    .map((line) => wrapped(line.replace(/[^ -<>-~]| $/g, escaped)))
    .join('\r\n');
}
