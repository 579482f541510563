import { type About, rule } from '../../../kit/about.ts';
import { TUNNEL_NOTE, tunnelExamples } from '../../../kit/tunnel/examples.ts';

export default {
  summary: 'OpenVPN: checks logins, hands out addresses, and answers pings and UDP inside the tunnel',
  keywords: ['open vpn'],
  aliases: { ovpn: {} },
  encrypts: true,
  onlyByName: true,
  supports: [
    'UDP and TCP, on the same port',
    'logins with a name and a password, and AUTH_FAILED',
    'pushed IPv4 and IPv6 addresses, routes and keep-alives',
    'AES-256-GCM and AES-128-GCM with a replay window, keyed by TLS export or by the older PRF',
    'renegotiation, begun by either side',
  ],
  lacks: [
    'a TUN device, and forwarding',
    'TCP and fragments inside the tunnel, which are only reported',
    'tls-auth, tls-crypt and static keys',
    'client certificates',
    'TAP mode, compression and other ciphers',
    'clients that move to another address',
  ],
  notes: [
    TUNNEL_NOTE,
    'The "Try:" line is a whole client configuration. It names the local CA, or with `cert_path` the fingerprint of that certificate. Add `--proto tcp` for TCP. The server asks for no client certificate, so a client without `auth-user-pass` logs in with an empty name.',
    "The client trusts the local CA or `custom_ca_cert_pem`, and no public one. It checks the server's name only when `server_name` is given. A real server needs `verify-client-cert none` for it.",
  ],
  peers: { server: ['openvpn'], client: ['openvpn'] },
  examples: [
    ...tunnelExamples('OpenVPN', '10.8.0', { users: { '*': null } }),
    {
      server: {
        sentence: 'OpenVPN server that lets alpha in with the password first-secret',
        startup_params: { users: { alpha: 'first-secret' } },
        event_handlers: [rule('tunnel_ping', undefined, { type: 'send_ping_reply' })],
      },
      client: {
        sentence: 'ping the server',
        startup_params: { username: 'alpha', password: 'first-secret' },
        steps: [{ type: 'send_ping' }],
      },
      prints: 'Reply from 10.8.0.1: seq=1',
    },
  ],
} satisfies About;
