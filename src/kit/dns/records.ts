import { isIPv4, isIPv6 } from 'node:net';
import { domainToASCII } from 'node:url';
import type { Answer } from 'dns-packet';
import { z } from 'zod';
import { ipBytes } from '../../wire/addresses.ts';
import { checked, hidden, Invalid } from '../vocabulary.ts';

export const RECORD_TYPES = ['A', 'AAAA', 'CNAME', 'MX', 'TXT', 'NS', 'SOA', 'SRV', 'PTR'] as const;
const MAX_TXT_BYTES = 60_000;
export const DEFAULT_TTL = 300;

/** A name as events have it: lower case, international names in punycode, and no final dot. */
export function normalName(name: string): string {
  const bare = name.trim().replace(/\.$/, '').toLowerCase();
  return /^\p{ASCII}*$/u.test(bare) ? bare : domainToASCII(bare) || bare;
}

/** dns-packet writes any label, and one over 63 bytes corrupts the message. */
export function checkName(name: string, field: string): string {
  const normal = normalName(name);
  const labels = normal === '' ? [] : normal.split('.');
  if (normal.length > 253 || !labels.every((label) => /^[\x21-\x7e]{1,63}$/.test(label))) {
    throw new Invalid([field], 'is not a domain name: labels have 1 to 63 characters and no spaces, 253 in all');
  }
  return normal || '.';
}

/** The name under which an IP address has its PTR record. */
export function reverseName(address: string): string {
  const bytes = ipBytes(address);
  return bytes.length === 4
    ? `${bytes.reverse().join('.')}.in-addr.arpa`
    : `${[...bytes.toString('hex')].reverse().join('.')}.ip6.arpa`;
}

/** The parts of a value such as "10 mail.example.com", as `form` names them. */
function partsOf(
  value: string,
  form: string,
): { name(index: number): string; number(index: number, bits: number): number } {
  const parts = value.trim().split(/\s+/);
  const wrong = (): never => {
    throw new Invalid(['value'], `must be "${form}"`);
  };
  if (parts.length !== form.split(' ').length) wrong();
  return {
    name: (index) => checkName(String(parts[index]), 'value'),
    number: (index, bits) =>
      /^\d+$/.test(String(parts[index])) && Number(parts[index]) < 2 ** bits ? Number(parts[index]) : wrong(),
  };
}

function dataOf(type: (typeof RECORD_TYPES)[number], value: string): unknown {
  switch (type) {
    case 'A':
      if (!isIPv4(value)) throw new Invalid(['value'], 'must be an IPv4 address for an A record');
      return value;
    case 'AAAA':
      if (!isIPv6(value) || value.includes('%'))
        throw new Invalid(['value'], 'must be an IPv6 address for an AAAA record');
      return new URL(`http://[${value}]`).hostname.slice(1, -1);
    case 'TXT': {
      const bytes = Buffer.from(value);
      if (bytes.length > MAX_TXT_BYTES) throw new Invalid(['value'], `is over ${MAX_TXT_BYTES} bytes`);
      return Array.from({ length: Math.ceil(bytes.length / 255) || 1 }, (_, i) =>
        bytes.subarray(i * 255, (i + 1) * 255),
      );
    }
    case 'MX': {
      const parts = partsOf(/\s/.test(value.trim()) ? value : `10 ${value}`, 'preference host');
      return { preference: parts.number(0, 16), exchange: parts.name(1) };
    }
    case 'SRV': {
      if (/^\d+ \S+$/.test(value)) throw new Invalid(['type'], 'must be MX for a preference and a host');
      const parts = partsOf(value, 'priority weight port host');
      return {
        priority: parts.number(0, 16),
        weight: parts.number(1, 16),
        port: parts.number(2, 16),
        target: parts.name(3),
      };
    }
    case 'SOA': {
      const parts = partsOf(value, 'host mailbox serial refresh retry expire minimum');
      const [serial, refresh, retry, expire, minimum] = [2, 3, 4, 5, 6].map((index) => parts.number(index, 32));
      return { mname: parts.name(0), rname: parts.name(1), serial, refresh, retry, expire, minimum };
    }
    default:
      return checkName(value, 'value');
  }
}

const recordFields = {
  type: z.enum(RECORD_TYPES),
  value: z.string(),
  name: hidden(z.string().optional()),
  ttl: hidden(
    z
      .int()
      .min(0)
      .max(2 ** 31 - 1)
      .optional(),
  ),
};
export type DnsRecord = z.output<z.ZodObject<typeof recordFields>>;

/** `owner` is the record's name unless it has its own. */
export function toWire(record: DnsRecord, owner: string): Answer {
  const name = record.name === undefined ? owner : checkName(record.name, 'name');
  return { type: record.type, name, ttl: record.ttl ?? DEFAULT_TTL, data: dataOf(record.type, record.value) } as Answer;
}

export const recordSchema = checked(recordFields, (record) => toWire(record, '.'));

function textOf(answer: Answer): string {
  switch (answer.type) {
    case 'TXT':
      return Buffer.concat([answer.data].flat().map((part) => Buffer.from(part))).toString();
    case 'MX':
      return `${answer.data.preference} ${answer.data.exchange}`;
    case 'SRV':
      return `${answer.data.priority} ${answer.data.weight} ${answer.data.port} ${answer.data.target}`;
    case 'SOA': {
      const { mname, rname, serial, refresh, retry, expire, minimum } = answer.data;
      return [mname, rname, serial, refresh, retry, expire, minimum].join(' ');
    }
    default: {
      const { data } = answer as { data?: unknown };
      return typeof data === 'string' ? data : Buffer.isBuffer(data) ? data.toString('hex') : JSON.stringify(data);
    }
  }
}

export function fromWire(answer: Answer): { name: string; type: string; ttl: number; value: string } {
  return { name: answer.name, type: answer.type, ttl: (answer as { ttl?: number }).ttl ?? 0, value: textOf(answer) };
}
