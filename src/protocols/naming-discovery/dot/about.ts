import type { About } from '../../../kit/about.ts';
import { CORE_NOTE, withModel, withRules, withWildcard } from '../../../kit/dns/examples.ts';

export default {
  summary: 'DNS over TLS (RFC 7858)',
  keywords: ['dns over tls', 'dns server over tls', 'dns client over tls', 'dot dns'],
  everyday: true,
  onlyByName: true,
  supports: ['all that dns does', 'many queries on one connection, answered in order', 'the ALPN id `dot`'],
  lacks: ['EDNS padding', 'client certificates', 'key pinning', 'reuse of a connection by the client'],
  notes: [CORE_NOTE],
  peers: { server: ['dig', 'kdig', 'dnspython'], client: ['unbound'] },
  examples: [withRules('DoT'), withWildcard('DoT'), withModel('DoT')],
} satisfies About;
