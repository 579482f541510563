import type { About } from '../../../kit/about.ts';
import { proxyExamples } from '../../../kit/proxy/examples.ts';

export default {
  summary: "A SOCKS 5 proxy that passes connections on, blocks them, or answers in their host's place",
  keywords: ['socks5 proxy', 'socks proxy'],
  aliases: { socks: {}, socks5h: {} },
  reachesTargets: true,
  supports: [
    'CONNECT to names, IPv4 and IPv6',
    'logins with a password',
    "answering in a host's place: HTTP, HTTPS or plain bytes",
    'the same events and actions as [proxy](proxy.md)',
  ],
  lacks: ['BIND and UDP ASSOCIATE', 'SOCKS 4', 'GSSAPI'],
  notes: [
    'It connects only to what is in `allow_targets`. [Proxies](../services/web.md#proxies) says how a connection is decided.',
  ],
  peers: { server: ['curl', 'netcat', 'PySocks'], client: ['microsocks'] },
  examples: proxyExamples('SOCKS5 proxy'),
} satisfies About;
