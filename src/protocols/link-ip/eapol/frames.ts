import { createHash } from 'node:crypto';
import type { OutgoingFrame } from '../../../transport/raw.ts';
import type { ValueOf } from '../../../wire/layout.ts';
import { ETHER_TYPES } from '../../../wire/packets.ts';
import { eapol } from './packets.ts';

export type Body = ValueOf<typeof eapol>['body'];
export type Eap = Extract<Body, { type: 'eap' }>['value'];

const GROUP = '01:80:c2:00:00:03';
export const FILTER = { types: [ETHER_TYPES.eapol], groups: [GROUP] };
export const RESEND_MS = 3000;

export function frameOf(body: Body, destination = GROUP): OutgoingFrame {
  return { destination, etherType: ETHER_TYPES.eapol, payload: eapol.build({ version: 2, body }) };
}

/** RFC 1994, section 4.1. */
export function md5Proof(id: number, password: string, challenge: Buffer): Buffer {
  return createHash('md5').update(Buffer.of(id)).update(password).update(challenge).digest();
}
