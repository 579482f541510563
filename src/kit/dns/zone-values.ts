// The data of each type of record, as a master file writes it.
import type { Answer } from 'dns-packet';
import { clip } from '../../base/text.ts';
import { Invalid } from '../vocabulary.ts';
import { checkName, toWire } from './records.ts';

const MAX_TTL = 2 ** 31 - 1;
const UNIT_SECS: Record<string, number> = { '': 1, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

export function wrong(word: string, problem: string): never {
  throw new Invalid([], `${clip(word, 80)} ${problem}`);
}

/** A number of seconds, or such as 1h30m. */
export function secondsOf(word: string): number {
  if (!/^(?:\d+|(?:\d+[smhdw])+)$/i.test(word)) wrong(word, 'is not a time, such as 300 or 1h');
  const parts = [...word.toLowerCase().matchAll(/(\d+)([a-z]?)/g)];
  const seconds = parts.reduce((sum, [, count, unit = '']) => sum + Number(count) * Number(UNIT_SECS[unit]), 0);
  return seconds <= MAX_TTL ? seconds : wrong(word, `is over ${MAX_TTL} seconds`);
}

function bytesIn(word: string): Buffer {
  const text = Buffer.from(word).toString('latin1');
  const plain = text.replace(/\\(\d{3})|\\(.)|"/gs, (_, code?: string, character = '') => {
    if (Number(code) > 255) wrong(`\\${code}`, 'is not a byte');
    return code ? String.fromCharCode(Number(code)) : character;
  });
  return Buffer.from(plain, 'latin1');
}

/** A whole name in its normal form. `origin` completes one that has no final dot. */
export function nameOf(word: string, origin: () => string): string {
  if (word === '@') return origin();
  if (/\\(?:\.|046)/.test(word)) wrong(word, "has a dot inside a label, which only an SOA's mailbox may have");
  const text = word.includes('\\') || word.includes('"') ? bytesIn(word).toString() : word;
  const whole = text.endsWith('.') ? text : `${text}.${origin().replace(/^\.$/, '')}`;
  try {
    return checkName(whole, 'name');
  } catch (error) {
    return wrong(word, (error as Invalid).message);
  }
}

type Read = (word: string, origin: () => string) => unknown;

const uint =
  (bits: number): Read =>
  (word) =>
    /^\d+$/.test(word) && Number(word) < 2 ** bits ? Number(word) : wrong(word, `is not a number under ${2 ** bits}`);
const [u8, u16] = [uint(8), uint(16)];
const text: Read = (word) =>
  bytesIn(word).length <= 255 ? bytesIn(word).toString() : wrong(word, 'is over 255 bytes');
const hexText = (word: string): string => (/^(?:[\da-f]{2})+$/i.test(word) ? word : wrong(word, 'is not hex'));
const hex: Read = (word) => Buffer.from(hexText(word), 'hex');
const mailbox: Read = (word, origin) => {
  const user = /^(?:[\w+-]+\\\.)*/.exec(word)?.[0] ?? '';
  const name = user + nameOf(word.slice(user.length), origin);
  // dns-packet reads such a dot as part of the first label, so it must fit as one.
  nameOf(`${name.replaceAll('\\.', '-').replace(/\.$/, '')}.`, origin);
  return name;
};

const FIELDS: Record<string, Record<string, Read>> = {
  SOA: {
    mname: nameOf,
    rname: mailbox,
    serial: uint(32),
    refresh: secondsOf,
    retry: secondsOf,
    expire: secondsOf,
    minimum: secondsOf,
  },
  MX: { preference: u16, exchange: nameOf },
  SRV: { priority: u16, weight: u16, port: u16, target: nameOf },
  CAA: { flags: u8, tag: text, value: text },
  HINFO: { cpu: text, os: text },
  NAPTR: { order: u16, preference: u16, flags: text, services: text, regexp: text, replacement: nameOf },
  DS: { keyTag: u16, algorithm: u8, digestType: u8, digest: hex },
  TLSA: { usage: u8, selector: u8, matchingType: u8, certificate: hex },
  SSHFP: { algorithm: u8, hash: u8, fingerprint: hexText },
};

export const ZONE_TYPES = ['A', 'AAAA', 'CNAME', 'NS', 'PTR', 'TXT', ...Object.keys(FIELDS)];

/** Each string stays one, unless it is too long to be. */
function stringsOf(words: string[]): Buffer[] {
  return words
    .map(bytesIn)
    .flatMap((bytes) =>
      Array.from({ length: Math.ceil(bytes.length / 255) || 1 }, (_, at) => bytes.subarray(at * 255, (at + 1) * 255)),
    );
}

/** `type` is among ZONE_TYPES. The result is as dns-packet takes it. */
export function dataOfWords(type: string, words: string[], origin: () => string): unknown {
  const fields = Object.entries(FIELDS[type] ?? {});
  const last = fields.length - 1;
  // Hex may be broken by spaces.
  const isHex = fields[last]?.[1] === hex || fields[last]?.[1] === hexText;
  const given = isHex && words.length > last ? [...words.slice(0, last), words.slice(last).join('')] : words;
  if (type === 'TXT' && words.length > 0) return stringsOf(words);
  if (given.length !== (fields.length || 1))
    wrong(type, `takes ${fields.map(([name]) => name).join(', ') || 'one value'}, and has ${given.length}`);
  if (fields.length > 0)
    return Object.fromEntries(fields.map(([name, read], at) => [name, read(String(given[at]), origin)]));
  const value = String(words[0]);
  if (type !== 'A' && type !== 'AAAA') return nameOf(value, origin);
  try {
    return (toWire({ type, value }, '.') as Answer & { data: string }).data;
  } catch (error) {
    return wrong(value, (error as Invalid).message);
  }
}
