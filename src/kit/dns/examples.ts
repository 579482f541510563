import type { Fields } from '../../base/json.ts';
import { type Example, rule } from '../about.ts';

export const CORE_NOTE =
  'Its events, actions and [store](../services/dns.md) are those of [dns](dns.md), so one instruction, one set of handlers or one zone file serves dns, dot and doh alike.';

/** A server with rules, and its client. `startup_params` are for both. */
export function withRules(title: string, startup_params?: Fields): Example {
  const records = [{ type: 'A', value: '192.0.2.1' }];
  const common = startup_params && { startup_params };
  return {
    server: {
      sentence: `${title} server: alpha.example is 192.0.2.1`,
      event_handlers: [rule('dns_query', { domain: 'alpha.example' }, { type: 'send_dns_records', records })],
      ...common,
    },
    client: {
      sentence: 'look up alpha.example',
      steps: [{ type: 'send_dns_query', domain: 'alpha.example', query_type: 'A' }],
      ...common,
    },
    prints: '192.0.2.1',
  };
}

export function withWildcard(title: string): Example {
  const records = [{ type: 'MX', value: '10 mx.example' }];
  return {
    server: {
      sentence: `${title}: every name under gamma.example has the mail server mx.example`,
      event_handlers: [
        rule('dns_query', { domain: { $glob: '*.gamma.example' } }, { type: 'send_dns_records', records }),
      ],
    },
    client: {
      sentence: 'ask for the MX of a.gamma.example',
      steps: [{ type: 'send_dns_query', domain: 'a.gamma.example', query_type: 'MX' }],
    },
    prints: '10 mx.example',
  };
}

export function withModel(title: string): Example {
  return {
    server: { sentence: `${title} server that makes up a TXT record about wizards for any name` },
    client: {
      sentence: 'ask for the TXT of delta.example',
      steps: [{ type: 'send_dns_query', domain: 'delta.example', query_type: 'TXT' }],
    },
  };
}
