import { z } from 'zod';
import { ipField } from '../../../kit/address-fields.ts';
import { recordSchema, toWire } from '../../../kit/dns/records.ts';
import { type ActionOf, action, hidden, Invalid, request } from '../../../kit/vocabulary.ts';
import { bytesOf, fold, isSound, type Rr } from './messages.ts';

export const SERVICE_TYPES = '_services._dns-sd._udp.local';
/** RFC 6763, 6.2. */
const MAX_TXT_BYTES = 1300;
const MAX_RECORD_BYTES = 8000;

const bare = (name: string): string =>
  name
    .trim()
    .replace(/\.$/, '')
    .replace(/\.local$/i, '');
/** With the ending that a person may leave off. */
export const inLocal = (name: string): string => `${bare(name)}.local`;

/** It comes out like `_http._tcp`. */
export const serviceTypeField = z
  .string()
  .overwrite((text) =>
    fold(bare(text)).replace(/^_?([a-z\d-]+)(?:\._?(tcp|udp))?$/, (_, name, over = 'tcp') => `_${name}._${over}`),
  )
  .regex(/^_[\w-]{1,62}\._(?:tcp|udp)$/, 'must be a service type, like _http._tcp');

/** It comes out without `.local`. */
export const hostField = z
  .string()
  .overwrite(bare)
  .regex(/^[\w-]{1,63}(?:\.[\w-]{1,63}){0,2}$/, 'must be a host name, like alpha or alpha.local');

export const instanceField = z
  .string()
  .refine((name) => isSound(name) && !name.includes('.'), 'must be 1 to 63 bytes of text, with no dot');

const identity = { service_type: serviceTypeField.describe('Such as _http._tcp.'), instance_name: instanceField };

/** A key with true has no value (RFC 6763, 6.4). */
export function txtOf(properties: Record<string, string | number | boolean> = {}): Buffer[] {
  const pairs = Object.entries(properties).map(([key, value]) => Buffer.from(value === true ? key : `${key}=${value}`));
  return pairs.length > 0 ? pairs : [Buffer.alloc(0)];
}

const register_mdns_service = action({
  about: 'Announce a service.',
  fields: {
    ...identity,
    port: z.int().min(0).max(65_535),
    properties: z
      .record(z.string(), z.union([z.string(), z.number(), z.boolean()]))
      .optional()
      .describe('Its TXT record.'),
    hostname: hostField.optional().describe("The default is the server's own."),
    ip: ipField.optional().describe("The address of that host. The default is the server's own."),
    subtypes: hidden(
      z
        .array(z.string().regex(/^[\w-]{1,63}$/, 'must be one label, like _printer'))
        .max(8)
        .optional(),
    ),
  },
  check({ properties = {} }) {
    const parts = txtOf(properties);
    if (!Object.keys(properties).every((key) => /^[ -<>-~]+$/.test(key)))
      throw new Invalid(['properties'], 'must have keys of printable ASCII with no "="');
    if (parts.some(({ length }) => length > 255) || Buffer.concat(parts).length + parts.length > MAX_TXT_BYTES)
      throw new Invalid(['properties'], `must have up to 255 bytes each, and ${MAX_TXT_BYTES} in all`);
  },
});

export const pushes = {
  register_mdns_service,
  unregister_mdns_service: action({ about: 'Withdraw a service.', fields: identity }),
};
export type Push = ActionOf<typeof pushes>;
export type Service = Extract<Push, { type: 'register_mdns_service' }>;

export const events = {
  mdns_server_startup: request({
    about: 'The server starts, and asks which services to announce.',
    fields: { hostname: z.string() },
    example: { hostname: 'netget.local' },
    answers: { register_mdns_service },
    gathers: true,
  }),
  mdns_query: request({
    about: 'A peer asks for a name. Only a name that is no service needs a rule.',
    fields: {
      name: z.string().describe('In lower case, with no final dot.'),
      query_type: z.string().describe('Such as A or PTR.'),
      client_ip: hidden(z.string()),
    },
    example: { name: 'alpha.local', query_type: 'A', client_ip: '127.0.0.1' },
    answers: {
      send_mdns_records: action({
        about: 'Give the records of the name. Those of the asked type are sent.',
        fields: { records: z.array(recordSchema).max(64).describe('As for dns. The default `ttl` is 120.') },
        check({ records }) {
          if (records.some((one) => bytesOf(toWire(one, '.') as Rr).length > MAX_RECORD_BYTES))
            throw new Invalid(['records'], `must have up to ${MAX_RECORD_BYTES} bytes each`);
        },
        repeats: true,
      }),
      send_mdns_registered: action({
        about: 'Give what is registered under the name. It is the default.',
        hidden: true,
      }),
      ignore_query: action({ about: 'Send nothing.', effect: 'silent', hidden: true }),
    },
    one: true,
    keys: ['name'],
    normalize: { name: fold, query_type: (type) => type.toUpperCase() },
  }),
};
