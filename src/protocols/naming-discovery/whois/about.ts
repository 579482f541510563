import { type About, rule } from '../../../kit/about.ts';

const ask = (query: string) => ({ sentence: `look up ${query}`, steps: [{ type: 'query_whois', query }] });

export default {
  summary: 'WHOIS (RFC 3912): who holds a domain or an address',
  keywords: ['rfc 3912'],
  onlyByName: true,
  oneRequest: true,
  supports: ['any query of up to 1,024 bytes', 'UTF-8'],
  lacks: ["registries' flags, which are part of the query", 'following referrals', 'RDAP'],
  notes: [
    'Where no handler answers, there is no match. Lines end in CRLF, and other control characters are escaped. The client reads up to 16 MiB.',
  ],
  peers: { server: ['whois', 'python-whois'] },
  examples: [
    {
      server: {
        sentence: 'WHOIS server: the registrar of alpha.example is "first text"',
        event_handlers: [
          rule(
            'whois_query',
            { query: 'alpha.example' },
            { type: 'send_whois_response', response: 'Domain Name: alpha.example\nRegistrar: first text' },
          ),
        ],
      },
      client: ask('alpha.example'),
      prints: 'Registrar: first text',
    },
    {
      server: { sentence: 'WHOIS server that makes up a wizard as the owner of any domain' },
      client: ask('beta.example'),
    },
  ],
} satisfies About;
