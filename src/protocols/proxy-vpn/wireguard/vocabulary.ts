import { z } from 'zod';
import { prefixField } from '../../../kit/address-fields.ts';
import { tunnelEvents } from '../../../kit/tunnel/vocabulary.ts';
import { action, hidden, request, said } from '../../../kit/vocabulary.ts';
import { keyAfter, keyField } from './keys.ts';

export const [SERVER_IP, CLIENT_IP, CLIENT_IP6] = ['10.9.0.1', '10.9.0.2', 'fd09::2'];

export const allowedIps = z.array(prefixField).max(256).optional();

export const deviceParams = {
  preshared_key: said(
    keyField.optional().describe('Mixed into each handshake. Both sides must have the same.'),
    keyAfter('pre-?shared[ _]key|psk'),
  ),
  rekey_after_secs: z.number().min(0.1).max(120).default(120).describe('When a session that we began is renewed.'),
  cookie_threshold: z
    .int()
    .min(0)
    .default(250)
    .describe('With more handshakes than this in a second, a sender must show a cookie. With 0 it always must.'),
};

export function privateKeyParam(otherwise: string): z.ZodOptional<z.ZodString> {
  return said(keyField.optional().describe(`As wg genkey prints it. ${otherwise}`), keyAfter('private[ _]key'));
}

export const params = {
  private_key: privateKeyParam('The default is kept in the data folder.'),
  peers: z
    .array(
      z.strictObject({
        public_key: keyField,
        allowed_ips: allowedIps.describe('The inner addresses that it may send from. The default is any.'),
        preshared_key: keyField.optional().describe("In place of the server's."),
      }),
    )
    .max(1024)
    .default([])
    .describe(
      'Those who are admitted with no question: each a public_key, with allowed_ips and a preshared_key if wanted.',
    ),
  ...deviceParams,
};

export const events = {
  ...tunnelEvents,
  wireguard_handshake: request({
    about: 'A peer whose key is not in `peers` begins or renews a session.',
    fields: { public_key: z.string() },
    example: { public_key: 'PUBLIC_KEY' },
    answers: {
      accept_peer: action({
        about: 'Admit it.',
        fields: {
          allowed_ips: hidden(allowedIps.describe('The inner addresses that it may send from. The default is any.')),
        },
      }),
      refuse_peer: action({ about: 'Send nothing, and end any session that it has.', effect: 'silent' }),
    },
    one: true,
    keys: ['public_key'],
    onlyByName: true,
  }),
};
