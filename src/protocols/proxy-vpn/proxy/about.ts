import type { About } from '../../../kit/about.ts';
import { proxyExamples } from '../../../kit/proxy/examples.ts';

export default {
  summary: "An HTTP proxy that passes requests on, blocks them, or answers in their host's place",
  keywords: [],
  aliases: { http_proxy: {}, https_proxy: {}, web_proxy: {}, forward_proxy: {} },
  reachesTargets: true,
  supports: [
    'plain requests and CONNECT',
    "answering in a host's place, over HTTPS too",
    'Basic logins',
    'the same events and actions as [socks5](socks5.md)',
  ],
  lacks: [
    'changing a request or a response on its way',
    'caching',
    'TLS or HTTP/2 to the proxy itself',
    'upgrades outside a tunnel that is passed on',
  ],
  notes: [
    'It connects only to what is in `allow_targets`. [Proxies](../services/web.md#proxies) says how a request is decided.',
  ],
  peers: { server: ['curl', 'wget', 'netcat'], client: ['tinyproxy'] },
  examples: proxyExamples('HTTP proxy'),
} satisfies About;
