// A touch of the key's button is an answer from the handlers. Nothing that they see is secret.
import { z } from 'zod';
import { unlessAborted, withTimeout } from '../../../base/maybe-async.ts';
import type { Peer } from '../../../kit/peer.ts';
import { action, type FieldsOf, hidden, request } from '../../../kit/vocabulary.ts';
import { sha256 } from './keyring.ts';

const answers = {
  approve_request: action({ about: 'Approve it, as a touch of the key does.' }),
  deny_request: action({ about: 'Deny it.' }),
};
const fields = {
  rp_id: z.string().describe('The site, such as example.com. Over U2F it is empty for a site that is not known.'),
  user_name: z.string().describe("The account's name. Empty for a credential that was made over U2F."),
  protocol: z.enum(['ctap2', 'u2f']),
  user_verified: z.boolean().describe('The right PIN was given.'),
  discoverable: hidden(z.boolean().describe('The credential is kept on the key, as a passkey is.')),
  rp_id_hash: hidden(z.string().describe('The SHA-256 of the id, in hex.')),
};
const traits = {
  fields,
  example: {
    rp_id: 'example.com',
    user_name: 'name',
    protocol: 'ctap2',
    user_verified: false,
    discoverable: false,
    rp_id_hash: sha256('example.com').toString('hex'),
  },
  answers,
  one: true,
  keys: ['rp_id', 'user_name'],
  normalize: { rp_id: (id: string) => id.toLowerCase() },
} as const;

export const presenceEvents = {
  usb_fido2_register: request({ ...traits, about: 'A site asks to register the key, which makes a credential.' }),
  usb_fido2_authenticate: request({ ...traits, about: 'A site asks to sign in with one of its credentials.' }),
  usb_fido2_reset: request({
    about: 'The host asks to erase every credential, and the PIN.',
    fields: {},
    example: {},
    answers,
    one: true,
    unplanned: true,
  }),
};

type Event = keyof typeof presenceEvents;
export type Verdict = 'approved' | 'denied' | 'cancelled' | 'timedOut';
export type Asked = FieldsOf<typeof presenceEvents.usb_fido2_register>;

export interface Presence {
  /** Anything but an approval, a failure too, is a denial. */
  ask(event: Event, asked: Partial<Asked>, signal: AbortSignal): Promise<Verdict>;
  /** The id that a handler names, and that has this hash. */
  namedParty(party: Buffer): string | undefined;
}

const SITE_EVENTS = ['usb_fido2_register', 'usb_fido2_authenticate'] as const;

export function presenceOf(peer: Peer<typeof presenceEvents, { presence_timeout_secs: number }>): Presence {
  return {
    async ask(event, asked, signal) {
      const isGuarded = [event, ...(event === 'usb_fido2_reset' ? SITE_EVENTS : [])].some((one) => peer.isHandled(one));
      const store = () => [{ type: isGuarded ? 'deny_request' : 'approve_request' } as const];
      const late = new Error('nobody has decided');
      try {
        const answer = await withTimeout(peer.params.presence_timeout_secs * 1000, late, signal, (ending) =>
          // The signal does not stop a script, so the wait for one is ended here.
          unlessAborted(
            Promise.resolve(peer.ask(event as 'usb_fido2_register', asked as Asked, { store, signal: ending })),
            ending,
          ),
        );
        return answer.ok && answer.actions[0]?.type === 'approve_request' ? 'approved' : 'denied';
      } catch (error) {
        return error === late ? 'timedOut' : signal.aborted ? 'cancelled' : 'denied';
      }
    },
    namedParty: (party) =>
      SITE_EVENTS.flatMap((event) => peer.namedInRules(event, 'rp_id')).find((id) => sha256(id).equals(party)),
  };
}
