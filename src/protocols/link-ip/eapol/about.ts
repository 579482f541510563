import { type About, rule } from '../../../kit/about.ts';

const ASKED = 'eapol_identity_received';
const startup_params = { username: 'alpha', password: 'first-secret' };

export default {
  summary: '802.1X: an authenticator and a supplicant, with EAP-MD5',
  keywords: ['802.1x', 'dot1x', 'eap-md5', 'authenticator'],
  supports: [
    'start, identity, EAP-MD5, success, failure and logoff',
    'several supplicants on one link',
    'repeating a lost request three times',
  ],
  lacks: [
    'the TLS methods, such as PEAP and EAP-TLS',
    'RADIUS',
    'keys, and so Wi-Fi and MACsec',
    'blocking the traffic of a peer that was refused',
  ],
  notes: [
    'Passwords go in `users`, and code checks the proof. With no `users`, anyone is let in. When a handler fails the server sends nothing, and the supplicant stays locked out. A client with no steps logs in by itself.',
  ],
  peers: { server: ['wpa_supplicant'], client: ['hostapd'] },
  examples: [
    {
      server: {
        sentence: '802.1X: let alpha in with the password first-secret, and turn beta away',
        startup_params: { users: { alpha: 'first-secret' } },
        event_handlers: [
          rule(ASKED, { identity: 'beta' }, { type: 'send_eapol_failure' }),
          rule(ASKED, undefined, { type: 'send_eapol_challenge' }),
        ],
      },
      client: {
        sentence: 'log in, and then log off',
        startup_params,
        steps: [{ type: 'send_eapol_start' }, { type: 'send_eapol_logoff' }],
      },
      prints: 'Accepted as alpha',
    },
    {
      server: {
        sentence: 'EAPOL authenticator that turns away names which sound like guests',
        startup_params: { users: { '*': null } },
      },
      client: { sentence: 'log in', startup_params, steps: [{ type: 'send_eapol_start' }] },
    },
  ],
} satisfies About;
