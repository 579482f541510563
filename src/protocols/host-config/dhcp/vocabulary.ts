import { z } from 'zod';
import { FieldError } from '../../../base/errors.ts';
import { ipv4Field, spellMac } from '../../../kit/address-fields.ts';
import { toBytes } from '../../../kit/bytes.ts';
import { parse } from '../../../kit/parse.ts';
import type { Legacy } from '../../../kit/server.ts';
import { type Action, type ActionOf, action, hidden, Invalid, notice, request } from '../../../kit/vocabulary.ts';
import { namedValues } from '../../../stores/data/named-values.ts';
import { LeaseStore, type Reservation } from '../../../stores/leases/store.ts';
import type { StoreKind } from '../../../stores/store.ts';
import { normalMac } from '../../../wire/addresses.ts';
import { settingFields } from './settings.ts';

const hostAddress = ipv4Field.refine(
  (ip) => !/^(?:0|127|22[4-9]|2[3-5]\d)\./.test(ip),
  'cannot be the address of a host',
);
const address = hostAddress.optional().describe("The default is the client's lease, or the pool's next address.");

const answers = {
  send_dhcp_offer: action({
    about: 'Give the client this address. It answers a REQUEST too, as an ACK.',
    fields: { offered_ip: address, ...settingFields },
  }),
  send_dhcp_ack: action({
    about: 'The same as send_dhcp_offer: code picks the type of the reply.',
    fields: { assigned_ip: address, ...settingFields },
    hidden: true,
  }),
  send_dhcp_nak: action({
    about: 'Refuse the client. A DISCOVER then gets no reply.',
    fields: { message: z.string().max(200).optional(), server_ip: settingFields.server_ip },
  }),
  send_dhcp_response: action({
    about: "Send a whole message of your own. The request's xid is put in.",
    fields: { data: z.string().describe('Hex.') },
    check({ data }) {
      const { length } = toBytes(data, 'hex');
      if (length < 236 || length > 1472) throw new Invalid(['data'], 'must be 236 to 1,472 bytes');
    },
    hidden: true,
  }),
  ignore_request: action({ about: 'Send nothing.', effect: 'silent' }),
};

export type Reply = ActionOf<typeof answers>;

const normalize = { client_mac: spellMac, message_type: (type: string) => type.toUpperCase().replace(/^DHCP_?/, '') };
const MAC = '02:00:00:00:00:02';

export const events = {
  dhcp_request: request({
    about: 'A client asks for an address.',
    fields: {
      message_type: z.string().describe('DISCOVER, REQUEST or INFORM.'),
      client_mac: z.string(),
      hostname: z.string().optional(),
      vendor_class: z.string().optional(),
      requested_ip: z.string().optional(),
      free_ip: z.string().optional().describe('The address that the pool has for this client.'),
      client_ip: hidden(z.string().optional().describe('The address that it uses already.')),
      gateway_ip: hidden(z.string().optional().describe('The relay that it came through.')),
      client_id: hidden(z.string().optional().describe('Hex.')),
      xid: hidden(z.int()),
      options: hidden(z.record(z.string(), z.string()).describe('Every option by its code, in hex.')),
    },
    example: { message_type: 'DISCOVER', client_mac: MAC, free_ip: '192.0.2.2', xid: 1, options: { 53: '01' } },
    answers,
    one: true,
    keys: ['client_mac', 'hostname', 'vendor_class'],
    normalize,
  }),
  dhcp_lease_ended: notice({
    about: 'A client gives its address back, or finds it in use.',
    fields: { message_type: z.string().describe('RELEASE or DECLINE.'), client_mac: z.string(), ip: z.string() },
    example: { message_type: 'RELEASE', client_mac: MAC, ip: '192.0.2.2' },
    answers: {},
    normalize,
    unplanned: true,
  }),
};

/** The request settles these. */
const withoutEcho = ({ xid: _a, client_mac: _b, gateway_ip: _c, ...rest }: Action): Action => rest;
export const legacy: Legacy = { send_dhcp_offer: withoutEcho, send_dhcp_ack: withoutEcho, send_dhcp_nak: withoutEcho };

const reservation = z.strictObject({ ip: hostAddress, ...settingFields });

export const leasesKind: StoreKind<LeaseStore> = {
  name: 'leases',
  holds: namedValues('reservation', (name, value): Reservation => {
    const mac = normalMac(name);
    if (!mac) throw new FieldError([], 'must be named by a MAC address, like 02:00:00:00:00:01');
    const { ip, ...settings } = parse(reservation, typeof value === 'string' ? { ip: value } : value);
    return { mac, ip, settings };
  }),
  create: ({ maxBytes }) => new LeaseStore(maxBytes),
};
