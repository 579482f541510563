// What a client is told besides its address. Parameters, reservations and actions all have these fields.
import { z } from 'zod';
import { ipv4Field, ipv4PrefixField } from '../../../kit/address-fields.ts';
import { bytesOf, outgoingBytes } from '../../../kit/bytes.ts';
import { checked, hidden, Invalid } from '../../../kit/vocabulary.ts';
import { lengthOfMask } from '../../../wire/addresses.ts';
import { byCode, type Named, type Options } from './options.ts';

const MAX_VALUE_BYTES = 1024;
/** The lease time, overload, the message type, the server, the client's id and the relay's information. */
const OWN_CODES = [51, 52, 53, 54, 61, 82];

const addresses = z.array(ipv4Field).max(16);
const secs = z.int().min(1).max(0xffffffff);
/** Clients put these into files and shell variables. */
export const nameField = z
  .string()
  .max(253)
  .regex(/^[\w-]{1,63}(?:\.[\w-]{1,63})*$/, 'must be a name, like lan.example');
const word = z.string().regex(/^[\x20-\x7e]{1,127}$/, 'must be up to 127 printable ASCII characters');

export const optionsField = z
  .array(
    checked({ code: z.int().min(1).max(254), ...outgoingBytes }, (option) => {
      if (OWN_CODES.includes(option.code)) throw new Invalid(['code'], 'is an option that netget writes itself');
      if (bytesOf(option).length > MAX_VALUE_BYTES) throw new Invalid(['data'], `is over ${MAX_VALUE_BYTES} bytes`);
    }),
  )
  .max(32)
  .optional()
  .describe('Any other options, each with a `code`, `data` and an `encoding`.');

export const settingFields = {
  subnet_mask: z
    .string()
    .refine((mask) => ipv4Field.safeParse(mask).success && lengthOfMask(mask), 'must be a mask, like 255.255.255.0')
    .optional(),
  router: ipv4Field.optional(),
  dns_servers: addresses.optional(),
  domain_name: nameField.optional(),
  lease_time: secs.optional().describe('In seconds. The default is an hour.'),
  hostname: hidden(nameField.optional()),
  renewal_time: hidden(secs.optional().describe('The default is half of the lease time.')),
  rebinding_time: hidden(secs.optional().describe('The default is seven eighths of the lease time.')),
  broadcast_address: hidden(ipv4Field.optional()),
  ntp_servers: hidden(addresses.optional()),
  domain_search: hidden(z.array(nameField).max(16).optional()),
  mtu: hidden(z.int().min(68).max(65_535).optional()),
  time_offset: hidden(z.int32().optional()),
  routes: hidden(
    z
      .array(z.strictObject({ destination: ipv4PrefixField, router: ipv4Field }))
      .max(64)
      .optional()
      .describe('Classless static routes, each with a `destination` and a `router`.'),
  ),
  next_server: hidden(ipv4Field.optional().describe('The server to boot from.')),
  tftp_server: hidden(word.optional()),
  boot_file: hidden(word.optional()),
  server_ip: hidden(ipv4Field.optional().describe("The server identifier. The default is the server's own address.")),
  options: hidden(optionsField),
};

export type Settings = z.output<z.ZodObject<typeof settingFields>>;

/** The settings in these, of which a later one wins. Options by code add up. */
export function merged(...layers: (Settings | undefined)[]): Settings {
  const given = layers.flatMap((layer) => Object.entries(layer ?? {}));
  const settings = given.filter(([name, value]) => Object.hasOwn(settingFields, name) && value !== undefined);
  const options = new Map(layers.flatMap((layer) => layer?.options ?? []).map((one) => [one.code, one]));
  return { ...Object.fromEntries(settings), ...(options.size > 0 && { options: [...options.values()] }) };
}

export function optionsOf(named: Named & Pick<Settings, 'options'>): Options {
  const options = byCode(named);
  for (const option of named.options ?? []) options.set(option.code, bytesOf(option));
  return options;
}
