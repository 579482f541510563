// The startup parameter `services`, and the characteristics that it declares.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import { PROPERTIES, type Property } from '../../../kit/ble/att.ts';
import { parseUuid } from '../../../kit/ble/fields.ts';
import { bytesOfValue, valueFields } from '../../../kit/ble/given-value.ts';
import { CHARACTERISTICS, knownCharacteristic, nameIn, normalName, SERVICES, uuidIn } from '../../../kit/ble/sig.ts';
import { encodeValue, type Format, float32, signed, unsigned } from '../../../kit/ble/values.ts';
import { described, hidden, Invalid, said } from '../../../kit/vocabulary.ts';

const [MAX_SERVICES, MAX_CHARACTERISTICS] = [16, 32];
const KINDS = {
  uint8: unsigned(1),
  uint16: unsigned(2),
  uint32: unsigned(4),
  sint8: signed(1),
  sint16: signed(2),
  sint32: signed(4),
  float32,
};
/** GATT's own declarations and descriptors. */
const RESERVED = /^2[89]..$/;

const naming = {
  name: z
    .string()
    .min(1)
    .max(64)
    .optional()
    .describe('A SIG name such as battery or battery_level, or a name of your own.'),
  uuid: z.string().optional().describe("Without it, the SIG's for that name, or else one that is made from the name."),
};

const characteristic = z.strictObject({
  ...naming,
  properties: z
    .array(z.enum(Object.keys(PROPERTIES) as [Property, ...Property[]]))
    .min(1)
    .optional()
    .describe("By default the SIG's usual ones, or else read."),
  value: valueFields.value.optional().describe('What it holds at first.'),
  encoding: hidden(valueFields.encoding),
  format: z
    .enum(Object.keys(KINDS) as [keyof typeof KINDS, ...(keyof typeof KINDS)[]])
    .optional()
    .describe('For a number of your own, which is little-endian.'),
  needs_pairing: z.boolean().optional(),
});

const schema = z
  .array(
    z.strictObject({
      ...naming,
      characteristics: z
        .array(characteristic)
        .max(MAX_CHARACTERISTICS)
        .optional()
        .describe("By default a SIG service's usual ones."),
    }),
  )
  .max(MAX_SERVICES);

type Given = z.output<typeof schema>;

const NAME = Object.entries(SERVICES)
  .flatMap(([name, { usual }]) => (usual.length > 0 ? name.replaceAll('_', '[-_ ]') : []))
  .join('|');
const LISTED = new RegExp(
  String.raw`(?:\b(?:that|which)\s+)?\b(?:with|offering|offers|has)\s+((?:(?:the|an?)\s+)?(?:${NAME})(?:(?:\s+service)?(?:,\s*|,?\s+and\s+)(?:(?:the|an?)\s+)?(?:${NAME}))*)\s+services?\b(?![^]*\b(?:service|characteristic)s?\b|\s+(?:with|at|whose|that)\b(?!\s+(?:hci|tcp:|/)))`,
  'i',
);

export const servicesParam = said(
  described(
    schema
      .default([])
      .describe(
        'Each has a `name` or a `uuid`, and `characteristics`. Each of those has a `name` or a `uuid`, and may have `properties`, `value`, `encoding`, `format` and `needs_pairing`.',
      ),
    {
      cue: /\b(?:service|characteristic)s?\b/i,
      check: (given) => declare(given as Given),
      guide: [
        'List the GATT services that the request describes. Give a uuid or a value only where the request does.',
        `Known services: ${Object.keys(SERVICES).slice(2).join(', ')}.`,
      ],
      examples: [
        {
          sentence: 'BLE device with the battery service at 41 percent',
          value: [{ name: 'battery', characteristics: [{ name: 'battery_level', value: '41' }] }],
        },
        {
          sentence: 'service fff0 with a characteristic fff1 that holds "first text", and a writable one called alpha',
          value: [
            {
              uuid: 'fff0',
              characteristics: [
                { uuid: 'fff1', properties: ['read'], value: 'first text' },
                { name: 'alpha', properties: ['read', 'write'] },
              ],
            },
          ],
        },
      ],
    },
  ),
  LISTED,
  (found) => [...String(found[1]).matchAll(new RegExp(NAME, 'gi'))].map(([name]) => ({ name: normalName(name) })),
);

export interface Declared {
  uuid: string;
  /** What events call it. */
  label: string;
  properties: readonly Property[];
  value: Buffer;
  format: Format | undefined;
  isSecure: boolean;
}

/** A name as events have it: a known UUID by its name, and any other in lower case. */
export function labelIn(table: Parameters<typeof uuidIn>[0], text: string): string {
  const uuid = uuidIn(table, text);
  return uuid ? nameIn(table, uuid) : normalName(text);
}

function identify(
  table: Parameters<typeof uuidIn>[0],
  { name, uuid: written }: { name?: string; uuid?: string },
): { uuid: string; label: string } {
  const text = name ?? written;
  if (text === undefined) throw new Invalid([], 'needs a name or a uuid');
  const label = labelIn(table, text);
  const made = parseUuid(createHash('sha256').update(label).digest('hex').slice(0, 32));
  const uuid = written === undefined ? (uuidIn(table, text) ?? made) : uuidIn(table, written);
  if (!uuid) throw new Invalid(['uuid'], 'must have 4, 8 or 32 hex digits. A name of your own goes in name');
  return { uuid, label };
}

function within<T>(path: (string | number)[], work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Invalid ? new Invalid([...path, ...error.path], error.message) : error;
  }
}

function declareOne(given: z.output<typeof characteristic>): Declared {
  const { uuid, label } = identify(CHARACTERISTICS, given);
  if (RESERVED.test(uuid)) throw new Invalid(['uuid'], "is one of GATT's own declarations or descriptors");
  const known = knownCharacteristic(uuid);
  const format = given.format ? [{ name: 'value', kind: KINDS[given.format] }] : known?.format;
  const { value, encoding } = given;
  return {
    uuid,
    label,
    properties: given.properties ?? known?.properties ?? ['read'],
    value: value === undefined ? encodeValue(format ?? [], {}) : bytesOfValue({ value, encoding }, format),
    format,
    isSecure: given.needs_pairing ?? false,
  };
}

/** Throws an Invalid for what cannot be served. A label that is taken gets its service's in front. */
export function declare(services: Given): { uuid: string; label: string; characteristics: Declared[] }[] {
  const labels = new Set<string>();
  return services.map((given, at) =>
    within(['services', at], () => {
      const { uuid, label } = identify(SERVICES, given);
      if (uuid === SERVICES.generic_access.uuid || uuid === SERVICES.generic_attribute.uuid)
        throw new Invalid([], 'is built in. device_name sets the name');
      const usual = Object.values(SERVICES).find((known) => known.uuid === uuid)?.usual ?? [];
      const characteristics = (given.characteristics ?? usual.map((name) => ({ name }))).map((one, index) =>
        within(['characteristics', index], () => {
          const declared = declareOne(one);
          if (labels.has(declared.label)) declared.label = `${label}.${declared.label}`;
          if (labels.has(declared.label)) throw new Invalid([], 'is there twice. Give each a name of its own');
          labels.add(declared.label);
          return declared;
        }),
      );
      return { uuid, label, characteristics };
    }),
  );
}
