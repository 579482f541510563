import type { About } from '../../../kit/about.ts';
import { TUNNEL_NOTE, tunnelExamples } from '../../../kit/tunnel/examples.ts';

export default {
  summary: 'WireGuard in user space: admits peers, and answers pings and UDP inside the tunnel',
  keywords: ['wire guard'],
  aliases: { wg: {} },
  encrypts: true,
  onlyByName: true,
  supports: [
    'the handshake with its timestamp, pre-shared keys, and cookies under load',
    'rekeying, keep-alives, the replay window and allowed IPs',
    'peers that roam',
    'IPv4 and IPv6, inside and outside',
  ],
  lacks: [
    'a TUN device, and forwarding',
    'TCP and fragments inside the tunnel, which are only reported',
    'reading a wg-quick file',
    'a client that follows a server to another address',
  ],
  notes: [
    TUNNEL_NOTE,
    'The server\'s public key is in its "Try:" line. With no `private_key` it uses `wireguard.key` in the data folder, which it makes once, and a client on the same machine then needs no `server_public_key`.',
    'A key in `peers` is admitted in code. Any other raises `wireguard_handshake` at each handshake. With no `peers` and no handler for that event, everyone is admitted. Otherwise a key that nothing accepts is refused, which in WireGuard is silence. The model is asked only once a handler names the event.',
    'Up to 1,024 peers beyond `peers` have sessions, and a new one displaces the one whose handshake is oldest.',
  ],
  peers: { server: ['wireguard-go'], client: ['wireguard-go'] },
  examples: tunnelExamples('WireGuard', '10.9.0'),
} satisfies About;
