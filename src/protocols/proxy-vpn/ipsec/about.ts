import { type About, rule } from '../../../kit/about.ts';

const REQUEST = 'ipsec_auth_request';
const client = { sentence: 'log in as alpha.test', steps: [{ type: 'establish_sa', identity: 'alpha.test' }] };

export default {
  summary: 'An IKEv2 responder that shows who knocks and lets peers in by a pre-shared key, but carries no traffic',
  keywords: ['ipsec vpn', 'ike responder', 'ike server'],
  aliases: { ikev2: {} },
  encrypts: true,
  supports: [
    'IKE_SA_INIT, with cookies, INVALID_KE_PAYLOAD, NO_PROPOSAL_CHOSEN and retransmissions',
    'AES-CBC, AES-GCM with a 16-byte tag, ChaCha20-Poly1305 and 3DES, with SHA-1 and SHA-2',
    'Curve25519, ECP 256, 384 and 521, and MODP 1024 to 4096',
    'IKE_AUTH with one pre-shared key, and IKE SAs with no child (RFC 6023)',
    'liveness checks and deletes',
  ],
  lacks: [
    'ESP and AH: it carries no traffic, and refuses every child SA',
    'IKEv1, certificates and EAP',
    'rekeying, fragments, MOBIKE and NAT detection, so a peer stays on the port where it began',
    'requests from the responder, which forgets an SA without telling its peer',
  ],
  notes: [
    'It is for testing and observation, not for protecting real traffic.',
    'A peer with the wrong key gets AUTHENTICATION_FAILED, and no handler can let it in. One with the right key is let in unless a handler or the model refuses it or fails.',
    'Each IKE_SA_INIT that needs no further cookie is an `ipsec_handshake` event, with its proposals and vendor ids. The log shows each, and the journal has all of it.',
    'It keeps up to 256 half-open SAs for `first_byte_timeout_secs`, and `max_connections` established ones until they are silent for `idle_timeout_secs`. A full table forgets its oldest. A message has at most 16 KiB.',
  ],
  peers: { server: ['strongSwan', 'ike-scan'], client: ['strongSwan'] },
  examples: [
    {
      server: {
        sentence: 'IPsec responder that lets alpha.test in and refuses everyone else',
        event_handlers: [
          rule(REQUEST, { identity: 'alpha.test' }, { type: 'accept_peer' }),
          rule(REQUEST, undefined, { type: 'refuse_peer' }),
        ],
      },
      client,
      prints: 'IKE SA established with vpn.test',
    },
    { server: { sentence: 'An IPsec responder that admits only peers named after Greek letters' }, client },
  ],
} satisfies About;
