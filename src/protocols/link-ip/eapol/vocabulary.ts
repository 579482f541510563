import { z } from 'zod';
import { spellMac } from '../../../kit/address-fields.ts';
import { loginGate } from '../../../kit/login.ts';
import { action, notice, request } from '../../../kit/vocabulary.ts';

const fields = { identity: z.string(), source_mac: z.string() };
const example = { identity: 'name', source_mac: '02:00:00:00:00:02' };

export const events = {
  eapol_identity_received: request({
    about: 'A peer says who it is, and wants to be let onto the network.',
    fields,
    example,
    answers: {
      send_eapol_challenge: action({ about: 'Have it prove its password.' }),
      send_eapol_failure: action({ about: 'Turn it away at once.' }),
      ignore_eapol: action({ about: 'Send nothing.', effect: 'silent' }),
    },
    one: true,
    keys: ['identity', 'source_mac'],
    normalize: { source_mac: spellMac },
  }),
  eapol_auth: {
    ...loginGate,
    about: 'A peer has answered the challenge. The password is empty, since a peer sends only a proof of it.',
    always: true,
  },
  eapol_logoff: notice({
    about: 'A peer that was let in has logged off.',
    fields,
    example,
    answers: {},
    unplanned: true,
  }),
};
