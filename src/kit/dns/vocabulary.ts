import { z } from 'zod';
import { toBytes } from '../bytes.ts';
import type { Legacy } from '../server.ts';
import { type Action, action, hidden, Invalid, request } from '../vocabulary.ts';
import { normalName, recordSchema } from './records.ts';

export const answers = {
  send_dns_records: action({
    about:
      'Give the records of the name. Those of the asked type are sent. A mail server is MX, as "10 host", and SRV is "0 0 port host".',
    fields: {
      records: z
        .array(recordSchema)
        .max(1000)
        .describe(
          'Each has a `type` and a `value` as in a zone file, and may have a `ttl` (300) and a `name` (the asked one).',
        ),
    },
    repeats: true,
  }),
  send_dns_nxdomain: action({
    about: 'Say that the name does not exist.',
    cue: /nxdomain|exist|unknown|not found|no such/i,
  }),
  send_dns_refused: action({ about: 'Refuse the query, with REFUSED.', hidden: true, cue: /refus/i }),
  send_dns_response: action({
    about: "Send a whole message of your own. The query's id is put in.",
    fields: { data: z.string().describe('Hex.') },
    check({ data }) {
      const { length } = toBytes(data, 'hex');
      if (length < 12 || length > 65_507) throw new Invalid(['data'], 'must be 12 to 65,507 bytes');
    },
    hidden: true,
  }),
  ignore_query: action({
    about: 'Send nothing.',
    effect: 'silent',
    hidden: true,
    cue: /\b(?:ignor|silen|no (?:answer|reply|response)|time.?out|never (?:answer|repl|respond))/i,
  }),
};

export const events = {
  dns_query: request({
    about: 'A peer asks for the records of a name.',
    fields: {
      domain: z.string().describe('In lower case, with no final dot.'),
      query_type: z.string().describe('Such as A or MX.'),
      query_id: hidden(z.int()),
      transport: hidden(z.enum(['udp', 'tcp', 'tls', 'https'])),
      dnssec_ok: hidden(z.boolean()),
      client_ip: hidden(z.string()),
      client_port: hidden(z.int()),
    },
    example: {
      domain: 'example.com',
      query_type: 'A',
      query_id: 1,
      transport: 'udp',
      dnssec_ok: false,
      client_ip: '127.0.0.1',
      client_port: 50000,
    },
    answers,
    one: true,
    aliases: ['dot_query', 'doh_query'],
    keys: ['domain'],
    normalize: { domain: normalName, query_type: (type) => type.toUpperCase() },
  }),
};

function oneRecord(type: string, value: (old: Action) => unknown): (old: Action) => Action {
  return (old) => ({
    type: 'send_dns_records',
    records: [{ type, value: value(old), name: old.domain, ttl: old.ttl }],
  });
}

export const legacy: Legacy = {
  send_dns_a_response: oneRecord('A', ({ ip }) => ip),
  send_dns_aaaa_response: oneRecord('AAAA', ({ ip }) => ip),
  send_dns_cname_response: oneRecord('CNAME', ({ target }) => target),
  send_dns_txt_response: oneRecord('TXT', ({ text }) => text),
  send_dns_mx_response: oneRecord('MX', ({ preference, exchange }) => exchange && `${preference ?? 10} ${exchange}`),
  send_dns_nxdomain: ({ domain: _domain, query_type: _type, ...rest }) => rest,
};
