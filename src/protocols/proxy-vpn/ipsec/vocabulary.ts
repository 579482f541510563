import { z } from 'zod';
import type { ParamsOf } from '../../../kit/server.ts';
import { action, hidden, notice, request, said } from '../../../kit/vocabulary.ts';
import { identityField } from './messages.ts';

/** Everyone knows it, which costs nothing where no traffic is carried. */
export const DEFAULT_KEY = 'test-only';

export const sharedSecret = said(
  z.string().min(1).max(1024).optional().describe(`The pre-shared key. The default is ${DEFAULT_KEY}.`),
  /\b(?:psk|(?:pre-?)?shared[\s_](?:key|secret))(?:\s+is\s+|\s+of\s+|\s*[:=]\s*|\s+)(?:"([^"]+)"|'([^']+)'|(?!(?:and|or|but|for|on|in|at|to|from|with|only|that|which|auth|authentication)(?![^\s,.;]))(\S*[^\s,.;]))/i,
  (found) => found[1] ?? found[2] ?? found[3],
);

export const params = {
  shared_secret: sharedSecret,
  identity: identityField.optional().describe('Our own. The default is the one that the peer asks for, or vpn.test.'),
  cookie_threshold: z
    .int()
    .min(0)
    .max(256)
    .default(32)
    .describe('With this many SAs half open, a new peer must return a cookie.'),
};
export type Params = ParamsOf<typeof params> &
  Record<'max_connections' | 'first_byte_timeout_secs' | 'idle_timeout_secs', number>;

const identity = z.string().describe('A name, an email address or an IP address. Any other kind is in hex.');
const suite = 'aes256-sha256-prfsha256-modp2048';

export const events = {
  ipsec_auth_request: request({
    about: 'A peer has proved that it has the pre-shared key, and asks to be let in.',
    fields: {
      identity,
      proposal: z.string().describe('The algorithms that were agreed.'),
      wanted_identity: hidden(z.string().optional().describe('Who it expects us to be.')),
      wants_child_sa: hidden(z.boolean()),
    },
    example: { identity: 'alpha.test', proposal: suite, wants_child_sa: false },
    answers: {
      accept_peer: action({ about: 'Establish the IKE SA.' }),
      refuse_peer: action({ about: 'Answer AUTHENTICATION_FAILED.' }),
    },
    one: true,
    keys: ['identity'],
  }),
  ipsec_handshake: notice({
    about: 'A peer has sent IKE_SA_INIT, and has its answer.',
    fields: {
      proposals: z.array(z.string()).describe('The first 32.'),
      vendor_ids: z.array(z.string()).describe('In hex, up to 64 bytes of each.'),
      result: z.string().describe('The algorithms that were agreed, or the notification that it got.'),
    },
    example: { proposals: [suite], vendor_ids: [], result: suite },
    answers: {},
    isNews: true,
    unplanned: true,
  }),
  ipsec_auth_failed: notice({
    about: 'A peer was refused, because its key is wrong or it does not use a pre-shared key.',
    fields: { identity, reason: z.enum(['wrong key', 'other method']) },
    example: { identity: 'alpha.test', reason: 'wrong key' },
    answers: {},
    unplanned: true,
  }),
  ipsec_sa_deleted: notice({
    about: 'A peer has deleted its IKE SA.',
    fields: { identity },
    example: { identity: 'alpha.test' },
    answers: {},
    unplanned: true,
  }),
};
