import { z } from 'zod';
import { ipv4PrefixField, prefixField } from '../../../kit/address-fields.ts';
import { loginGate, loginParams } from '../../../kit/login.ts';
import type { Peer } from '../../../kit/peer.ts';
import { type ParamsOf, seconds } from '../../../kit/server.ts';
import { serverTlsParams } from '../../../kit/tls-params.ts';
import { tunnelEvents } from '../../../kit/tunnel/vocabulary.ts';
import { hidden, notice, said } from '../../../kit/vocabulary.ts';
import { parsePrefix } from '../../../wire/addresses.ts';

export const renegotiate_secs = seconds.default(3600).describe('How old keys get before new ones are negotiated.');

const lengthOf = (text: string): number => parsePrefix(text)?.length ?? 0;

export const params = {
  network: said(
    ipv4PrefixField
      .refine((text) => lengthOf(text) >= 16 && lengthOf(text) <= 30, 'must be from /16 to /30')
      .default('10.8.0.0/24')
      .describe("The tunnel's addresses. The first is the server's, and each client gets one of the others."),
    /\b(?:network|subnet|pool|addresses (?:from|in)) (\d+\.\d+\.\d+\.\d+\/\d+)/i,
  ),
  network6: prefixField
    .refine(
      (text) => text.includes(':') && lengthOf(text) >= 64 && lengthOf(text) <= 112,
      'must be IPv6, from /64 to /112',
    )
    .optional()
    .describe('The same for IPv6.'),
  routes: z
    .array(ipv4PrefixField)
    .max(16)
    .default([])
    .describe('More networks that clients are told to send through the tunnel.'),
  keepalive_secs: z
    .int()
    .min(1)
    .max(3600)
    .default(10)
    .describe('Both sides ping this often, and give up after six times as long.'),
  renegotiate_secs,
  ...loginParams,
  ...serverTlsParams,
};
export type Params = ParamsOf<typeof params>;

export const events = {
  ...tunnelEvents,
  openvpn_login: {
    ...loginGate,
    about: 'A client logs in, at the start and again at each renegotiation.',
    fields: {
      ...loginGate.fields,
      peer_info: hidden(z.record(z.string(), z.string()).describe('What it says of itself, such as IV_VER.')),
    },
    example: { ...loginGate.example, peer_info: { IV_VER: '2.6.14' } },
    always: true,
  },
  openvpn_client_connected: notice({
    about: 'A client has been given its address.',
    fields: { username: z.string(), address: z.string(), cipher: z.string() },
    example: { username: 'name', address: '10.8.0.2', cipher: 'AES-256-GCM' },
    answers: {},
    unplanned: true,
  }),
};
export type Caller = Peer<typeof events, Params>;
