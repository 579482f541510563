// What the clients of DNS, DoT and DoH have in common.
import { randomInt } from 'node:crypto';
import { isIP } from 'node:net';
import packet, { type DecodedPacket, type Question } from 'dns-packet';
import { z } from 'zod';
import { withTimeout } from '../../base/maybe-async.ts';
import { oneLine } from '../../base/text.ts';
import { formatAddress } from '../../transport/address.ts';
import { connected, type Dialogue, type Forwarding, heard, type Link } from '../client.ts';
import { type Action, type ActionOf, action, hidden } from '../vocabulary.ts';
import type { Exchange } from './exchange.ts';
import { ednsRecord, tryDecode } from './messages.ts';
import { checkName, fromWire, normalName, RECORD_TYPES, reverseName } from './records.ts';

/** A response must repeat the id and the question. Only an error may leave the question out. */
function responseTo(id: number, asked: Question, message: Buffer): DecodedPacket | undefined {
  const response = tryDecode(message);
  if (response?.type !== 'response' || response.id !== id) return undefined;
  const [question] = response.questions ?? [];
  if (!question) return response.answers?.length ? undefined : response;
  return normalName(question.name) === normalName(asked.name) && question.type === asked.type ? response : undefined;
}

function asAnswer(code: string, answers: readonly ReturnType<typeof fromWire>[]): Action {
  const records = answers.filter(({ type }) => RECORD_TYPES.some((known) => known === type));
  if (code === 'NXDOMAIN') return { type: 'send_dns_nxdomain' };
  if (code === 'REFUSED') return { type: 'send_dns_refused' };
  if (code !== 'NOERROR') throw new Error(`it answers ${code}`);
  if (records.length < answers.length) throw new Error('it gives a type of record that cannot be passed on');
  return { type: 'send_dns_records', records };
}

const events = {
  dns_connected: connected,
  dns_response_received: heard({
    about: 'The server answered a query.',
    fields: {
      domain: z.string(),
      query_type: z.string(),
      response_code: z.string().describe('Such as NOERROR or NXDOMAIN.'),
      answers: z.array(z.object({ name: z.string(), type: z.string(), ttl: z.int(), value: z.string() })),
      query_id: hidden(z.int()),
    },
    example: { domain: 'example.com', query_type: 'A', response_code: 'NOERROR', answers: [], query_id: 1 },
    keys: ['domain', 'response_code'],
    normalize: { domain: normalName },
  }),
};

const actions = {
  send_dns_query: action({
    about: 'Ask for the records of a name.',
    fields: {
      domain: z.string().describe('For PTR, an IP address will do.'),
      query_type: z
        .enum([...RECORD_TYPES, 'CAA', 'ANY'])
        .default('A')
        .meta({ model: 'required' }),
      recursion_desired: hidden(z.boolean().default(true)),
    },
    check: ({ domain }) => checkName(domain, 'domain'),
  }),
};

const forwarding: Forwarding = {
  event: 'dns_query',
  step: ({ domain, query_type }) => ({ type: 'send_dns_query', domain, query_type }),
};

export const dnsClient = { replySecs: 10, events, actions, forwarding };

/** Each query goes by `exchange`, with an id from `nextId`. */
export function dnsDialogue(
  link: Link<typeof events, unknown>,
  exchange: Exchange,
  nextId: () => number = () => randomInt(65_536),
): Dialogue<ActionOf<typeof actions>> {
  const { reply_timeout_secs } = link.params;
  void link.report('dns_connected', { remote_addr: formatAddress(link.target) });
  return {
    async perform({ domain, query_type, recursion_desired }) {
      const name = query_type === 'PTR' && isIP(domain) ? reverseName(domain) : checkName(domain, 'domain');
      const question = { name, type: query_type } as Question;
      const id = nextId();
      const flags = recursion_desired ? packet.RECURSION_DESIRED : 0;
      const query = packet.encode({ type: 'query', id, flags, questions: [question], additionals: [ednsRecord()] });
      const accept = (message: Buffer): DecodedPacket | undefined => responseTo(id, question, message);
      const late = new Error(`no response in ${reply_timeout_secs} s, which is reply_timeout_secs`);
      const response = await withTimeout(reply_timeout_secs * 1000, late, link.signal, (signal) =>
        exchange(link.target, query, accept, signal),
      );
      const answers = (response.answers ?? []).map(fromWire);
      const response_code = String((response as { rcode?: string }).rcode);
      const lines = answers.map((record) =>
        [record.name, record.ttl, record.type, record.value].map(String).map(oneLine).join('\t'),
      );
      const none = `${name} ${query_type}: ${response_code === 'NOERROR' ? 'no records' : response_code}`;
      const fields = { domain: name, query_type, response_code, answers, query_id: id };
      await link.report('dns_response_received', fields, `${lines.join('\n') || none}\n`, () => [
        asAnswer(response_code, answers),
      ]);
    },
    close() {},
  };
}
