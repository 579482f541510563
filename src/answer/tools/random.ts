import { randomBytes, randomInt, randomUUID } from 'node:crypto';
import { z } from 'zod';
import { RunError } from '../../base/errors.ts';
import { own } from '../../base/json.ts';
import { hidden } from '../../kit/vocabulary.ts';

const LETTERS = 'abcdefghijklmnopqrstuvwxyz';
const DIGITS = '0123456789';
const CHARSETS: Record<string, string> = {
  alphanumeric: LETTERS + LETTERS.toUpperCase() + DIGITS,
  letters: LETTERS + LETTERS.toUpperCase(),
  lowercase: LETTERS,
  uppercase: LETTERS.toUpperCase(),
  digits: DIGITS,
  hex: `${DIGITS}abcdef`,
};
const WORDS = (
  'amber anchor apple autumn basket bridge candle canyon cedar cloud copper coral delta desert ember falcon forest ' +
  'garden glacier harbor island jungle lantern lemon maple meadow mirror ocean orbit pebble pepper planet quartz ' +
  'rabbit river saddle shadow silver spring stone summit thunder timber valley velvet willow window winter'
).split(' ');
const YEAR_MS = 365 * 86_400_000;

const TYPES = [
  'uuid',
  'integer',
  'float',
  'string',
  'hex',
  'base64',
  'boolean',
  'choice',
  'ip',
  'ipv4',
  'ipv6',
  'mac',
  'port',
  'date',
  'timestamp',
  'word',
  'sentence',
  'email',
] as const;

export const RANDOM_FIELDS = {
  data_type: z.enum(TYPES),
  min: z.number().optional(),
  max: z.number().optional(),
  length: z.int().min(1).max(1_024).optional(),
  choices: z.array(z.string().max(1_000)).max(1_000).optional(),
  count: hidden(z.int().min(1).max(100).optional()),
  charset: hidden(z.string().min(1).max(256).optional()),
  start: hidden(z.string().max(40).optional()),
  end: hidden(z.string().max(40).optional()),
};

type Request = z.output<z.ZodObject<typeof RANDOM_FIELDS>>;

function pick<T>(items: readonly T[]): T {
  return items[randomInt(items.length)] as T;
}

function times<T>(count: number, make: () => T): T[] {
  return Array.from({ length: count }, make);
}

/** Both ends are included. */
function integer(min: number, max: number): number {
  const [low, high] = [Math.ceil(min), Math.floor(max)];
  if (!Number.isSafeInteger(low) || !Number.isSafeInteger(high))
    throw new RunError('min and max must be within ±2^53.');
  if (low > high) throw new RunError(`There is no whole number from ${min} to ${max}.`);
  // 128 bits leave no bias worth the name in a range of at most 54.
  return Number(BigInt(low) + (BigInt(`0x${randomBytes(16).toString('hex')}`) % (BigInt(high) - BigInt(low) + 1n)));
}

/** The bounds as given. A missing one lies `span` from the other, or else they run from 0 to `span`. */
function bounds({ min, max }: Request, span: number): [number, number] {
  const low = min ?? (max !== undefined && max < 0 ? max - span : 0);
  const high = max ?? (low < span ? span : low + span);
  if (low > high) throw new RunError('min must not be over max.');
  return [low, high];
}

function float(request: Request): number {
  const [low, high] = bounds(request, 1);
  const share = randomInt(2 ** 47) / 2 ** 47;
  return Math.min(high, Math.max(low, low * (1 - share) + high * share));
}

function moment({ start, end }: Request): Date {
  const last = end === undefined ? Date.now() : Date.parse(end);
  const first = start === undefined ? last - YEAR_MS : Date.parse(start);
  if (!(first <= last)) throw new RunError('start and end must be dates such as 2024-01-31, in that order.');
  return new Date(integer(first, last));
}

function ipv4(): string {
  // Unicast, and not loopback.
  const first = integer(1, 222);
  return [first < 127 ? first : first + 1, integer(0, 255), integer(0, 255), integer(1, 254)].join('.');
}

const GENERATORS: Record<(typeof TYPES)[number], (request: Request) => string | number | boolean> = {
  uuid: () => randomUUID(),
  integer: (request) => integer(...bounds(request, 100)),
  float,
  string({ length = 16, charset = 'alphanumeric' }) {
    const characters = [...(own(CHARSETS, charset) ?? charset)];
    return times(length, () => pick(characters)).join('');
  },
  hex: ({ length = 32 }) => randomBytes(length).toString('hex').slice(0, length),
  base64: ({ length = 16 }) => randomBytes(length).toString('base64'),
  boolean: () => pick([true, false]),
  choice({ choices }) {
    if (!choices?.length) throw new RunError('choice needs a list of choices.');
    return pick(choices);
  },
  ip: ipv4,
  ipv4,
  ipv6: () => [integer(0x2000, 0x3fff), ...times(7, () => integer(0, 0xffff))].map((n) => n.toString(16)).join(':'),
  // Locally administered and unicast, so it is no vendor's.
  mac: () => [(integer(0, 63) << 2) | 2, ...randomBytes(5)].map((n) => n.toString(16).padStart(2, '0')).join(':'),
  port: ({ min = 1_024, max = 65_535 }) => integer(Math.max(min, 1), Math.min(max, 65_535)),
  date: (request) => moment(request).toISOString().slice(0, 10),
  timestamp: (request) => Math.floor(moment(request).getTime() / 1000),
  word: () => pick(WORDS),
  sentence: ({ length = 8 }) => `${times(length, () => pick(WORDS)).join(' ')}.`.replace(/^./, (c) => c.toUpperCase()),
  email: () => `${pick(WORDS)}.${pick(WORDS)}@example.com`,
};

/** One value on each line. */
export function generateRandom(request: Request): string {
  return times(request.count ?? 1, () => GENERATORS[request.data_type](request)).join('\n');
}
