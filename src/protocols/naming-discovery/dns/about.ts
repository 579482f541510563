import { type About, rule } from '../../../kit/about.ts';

const QUERY = 'dns_query';
const RECORDS = 'send_dns_records';
const ASK = 'send_dns_query';

export default {
  summary: 'The Domain Name System, over UDP and TCP',
  keywords: ['name server', 'nameserver', 'resolver', 'nxdomain'],
  fileMark: String.raw`^\$ORIGIN\s|\sIN\s+SOA\s`,
  supports: [
    'A, AAAA, CNAME, MX, TXT, NS, SOA, SRV and PTR',
    'UDP and TCP on one port',
    'EDNS up to 1,232 bytes',
    'truncation',
    'data from zone files and hosts files, with wildcards and delegations',
  ],
  lacks: ['recursion', 'DNSSEC', 'zone transfers and updates', 'name compression in replies'],
  notes: [
    'A handler may give all the records of a name: the server sends those of the asked type. When none is left the answer is empty (NOERROR with an SOA), which tells a resolver that the name exists. The same holds for a name that has a rule only for another type. Other names get NXDOMAIN, or go to the model when there is an instruction. A failure gets SERVFAIL.',
    '`data` fills a [store](../services/dns.md) from a zone file or a hosts file, which answers where no handler does.',
    'A CNAME whose target has a rule or is in the store is followed, up to 8 deep.',
  ],
  peers: { server: ['dig', 'kdig', 'unbound'], client: ['unbound'] },
  examples: [
    {
      server: {
        sentence:
          'DNS server: alpha.example is 192.0.2.1, and beta.example is an alias of alpha.example. No other name exists',
        event_handlers: [
          rule(QUERY, { domain: 'alpha.example' }, { type: RECORDS, records: [{ type: 'A', value: '192.0.2.1' }] }),
          rule(
            QUERY,
            { domain: 'beta.example' },
            { type: RECORDS, records: [{ type: 'CNAME', value: 'alpha.example' }] },
          ),
          rule(QUERY, undefined, { type: 'send_dns_nxdomain' }),
        ],
      },
      client: { sentence: 'look up beta.example', steps: [{ type: ASK, domain: 'beta.example', query_type: 'A' }] },
      prints: '192.0.2.1',
    },
    {
      server: { sentence: 'DNS server that makes up a TXT record about wizards for any name' },
      client: {
        sentence: 'ask for the TXT of delta.example',
        steps: [{ type: ASK, domain: 'delta.example', query_type: 'TXT' }],
      },
    },
    {
      server: {
        sentence: 'DNS: every name under gamma.example has the address 2001:db8::1 and the mail server mx.example',
        event_handlers: [
          rule(
            QUERY,
            { domain: { $glob: '*.gamma.example' } },
            {
              type: RECORDS,
              records: [
                { type: 'AAAA', value: '2001:db8::1' },
                { type: 'MX', value: '10 mx.example' },
              ],
            },
          ),
        ],
      },
      client: {
        sentence: 'query the AAAA and MX records of a.gamma.example',
        startup_params: { transport: 'tcp' },
        steps: [
          { type: ASK, domain: 'a.gamma.example', query_type: 'AAAA' },
          { type: ASK, domain: 'a.gamma.example', query_type: 'MX' },
        ],
      },
      prints: '10 mx.example',
    },
  ],
} satisfies About;
