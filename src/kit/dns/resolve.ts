import type { Answer, Question } from 'dns-packet';
import { after, type MaybeAsync } from '../../base/maybe-async.ts';
import { toBytes } from '../bytes.ts';
import type { Peer } from '../peer.ts';
import type { ActionOf } from '../vocabulary.ts';
import { type Query, RCODE, type Reply, readQuery, TCP_FRAME, udpLimit, writeReply } from './messages.ts';
import { type DnsRecord, normalName, toWire } from './records.ts';
import type { answers, events } from './vocabulary.ts';

const MAX_ALIASES = 8;

export type DnsPeer = Peer<typeof events>;
type Transport = 'udp' | 'tcp';

/** Resolvers need an SOA to cache a negative answer, and to tell it from a referral (RFC 2308). */
function negative(rcode: number, { name }: Question, aliases: Answer[]): Reply {
  // The asked spelling is known to fit, while a label in punycode may be over 63 bytes.
  const labels = name.split('.');
  const zone = (rcode === RCODE.NXDOMAIN ? labels.slice(1) : labels.slice(-2)).join('.') || '.';
  const data = {
    mname: 'localhost',
    rname: 'hostmaster.localhost',
    serial: 1,
    refresh: 3600,
    retry: 600,
    expire: 86400,
    minimum: 60,
  };
  return { rcode, answers: aliases, authorities: [{ type: 'SOA', name: zone, ttl: 60, data }] };
}

/** A name that a rule answers for exists, even when that rule is for another type. */
function exists(peer: DnsPeer, domain: string): boolean {
  const rules = peer.rulesAbout('dns_query', 'domain', domain);
  return rules.length > 0 && !rules.some((types) => types.includes('send_dns_nxdomain'));
}

/** What a fixed rule's record came to, and for which name. */
const lastAnswers = new WeakMap<DnsRecord, { asked: string; answer: Answer }>();

function answerOf(record: DnsRecord, asked: string, isFixed: boolean): Answer {
  const last = lastAnswers.get(record);
  if (last?.asked === asked) return last.answer;
  const answer = toWire(record, asked);
  // The asked spelling goes back, since some resolvers vary its case to detect forgery.
  if (answer.name !== asked && normalName(answer.name) === normalName(asked)) answer.name = asked;
  if (isFixed) lastAnswers.set(record, { asked, answer: Object.freeze(answer) });
  return answer;
}

function recordsIn(actions: readonly ActionOf<typeof answers>[], { name, type }: Question): Answer[] {
  const found: Answer[] = [];
  for (const step of actions) {
    for (const record of step.type === 'send_dns_records' ? step.records : []) {
      const fits = record.type === type || record.type === 'CNAME' || String(type) === 'ANY';
      if (fits) found.push(answerOf(record, name, Object.isFrozen(step)));
    }
  }
  return found;
}

function lookUp(
  peer: DnsPeer,
  query: Query,
  transport: Transport,
  question: Question,
  chain: Answer[],
): MaybeAsync<Reply | Buffer | undefined> {
  const domain = normalName(question.name);
  const fields = {
    domain,
    query_type: question.type,
    query_id: query.id,
    transport,
    dnssec_ok: query.edns?.flag_do ?? false,
    client_ip: peer.remote.host,
    client_port: peer.remote.port,
  };
  const store = (): ActionOf<typeof answers>[] => [
    exists(peer, domain) ? { type: 'send_dns_records', records: [] } : { type: 'send_dns_nxdomain' },
  ];
  return after(peer.ask('dns_query', fields, { store }), (answer) => {
    if (!answer.ok) return { rcode: RCODE.SERVFAIL };
    const [first] = answer.actions;
    if (first?.type === 'ignore_query') return undefined;
    if (first?.type === 'send_dns_refused') return { rcode: RCODE.REFUSED };
    if (first?.type === 'send_dns_response') return toBytes(first.data, 'hex');
    const missing = first?.type === 'send_dns_nxdomain' && !exists(peer, domain);
    const records = recordsIn(answer.actions, question);
    if (records.length === 0) return negative(missing ? RCODE.NXDOMAIN : RCODE.NOERROR, question, chain);
    // A stub resolver does not follow an alias, so one whose target has a rule here is followed for it.
    const all = [...chain, ...records];
    const alias = records.at(-1);
    const follow =
      alias?.type === 'CNAME' &&
      !['CNAME', 'ANY'].includes(question.type) &&
      all.length <= MAX_ALIASES &&
      !all.some(({ name }) => normalName(name) === alias.data) &&
      exists(peer, alias.data);
    return follow
      ? lookUp(peer, query, transport, { ...question, name: alias.data }, all)
      : { rcode: RCODE.NOERROR, answers: all };
  });
}

/** The reply to one message, or undefined for silence. Every DNS transport calls this. */
export function resolve(peer: DnsPeer, message: Buffer, transport: Transport): MaybeAsync<Buffer | undefined> {
  const query = readQuery(message);
  const maxBytes = transport === 'udp' ? udpLimit(query) : TCP_FRAME.maxBytes;
  if (query.fault || !query.question) return writeReply(query, { rcode: query.fault ?? RCODE.FORMERR }, maxBytes);
  return after(lookUp(peer, query, transport, query.question, []), (reply) => {
    if (!Buffer.isBuffer(reply)) return reply && writeReply(query, reply, maxBytes);
    reply.writeUInt16BE(query.id);
    return reply;
  });
}
