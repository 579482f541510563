import type { About } from '../../../kit/about.ts';
import { CORE_NOTE, withModel, withRules, withWildcard } from '../../../kit/dns/examples.ts';

export default {
  summary: 'DNS over HTTPS (RFC 8484)',
  keywords: ['dns over https', 'dns server over https', 'dns client over https', 'doh dns'],
  onlyByName: true,
  addressHasPath: true,
  supports: [
    'all that dns does',
    'GET and POST',
    'HTTP/1.1 and HTTP/2, with TLS or without',
    'Cache-Control from the shortest TTL',
  ],
  lacks: ['the JSON form of some public resolvers', 'HTTP/3', 'EDNS padding', 'Oblivious DoH'],
  notes: [
    CORE_NOTE,
    'Every DNS reply has status 200, NXDOMAIN and SERVFAIL too. `ignore_query` gets 504. The client asks at `/dns-query` unless its address has a path.',
  ],
  peers: { server: ['dig', 'kdig', 'curl', 'dnspython'], client: ['unbound'] },
  examples: [withRules('DoH', { tls_enabled: false }), withWildcard('DoH'), withModel('DoH')],
} satisfies About;
