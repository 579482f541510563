import type { Answer, Question } from 'dns-packet';
import type { Fields } from '../../base/json.ts';
import { after, type MaybeAsync } from '../../base/maybe-async.ts';
import { toBytes } from '../bytes.ts';
import type { Peer } from '../peer.ts';
import type { ActionOf, FieldsOf } from '../vocabulary.ts';
import { type Query, RCODE, type Reply, readQuery, TCP_FRAME, udpLimit, writeReply } from './messages.ts';
import { type DnsRecord, fromWire, normalName, toWire } from './records.ts';
import type { answers, events } from './vocabulary.ts';
import type { Found, Zones } from './zones.ts';
import { toInvent } from './zones-kind.ts';

const MAX_ALIASES = 8;

export type DnsPeer = Peer<typeof events, Fields, Zones>;
type Transport = FieldsOf<typeof events.dns_query>['transport'];
type Step = ActionOf<typeof answers>;

/** Resolvers need an SOA to cache a negative answer, and to tell it from a referral (RFC 2308). */
function negative(rcode: number, { name }: Question, aliases: Answer[], soa: Answer | undefined): Reply {
  if (soa) return { rcode, answers: aliases, authorities: [soa] };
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

function recordsIn(actions: readonly Step[], { name, type }: Question): Answer[] {
  const found: Answer[] = [];
  for (const step of actions) {
    for (const record of step.type === 'send_dns_records' ? step.records : []) {
      const fits = record.type === type || record.type === 'CNAME' || String(type) === 'ANY';
      if (fits) found.push(answerOf(record, name, Object.isFrozen(step)));
    }
  }
  return found;
}

/** A stored record under the asked name, which may differ in case, or be one that a wildcard stands for. */
function named(record: Answer, name: string): Answer {
  return record.name === name ? record : { ...record, name };
}

const shownRecords = new WeakMap<Answer, DnsRecord>();

/** A stored record as the journal has it. */
function shown(record: Answer): DnsRecord {
  const known = shownRecords.get(record) ?? (fromWire(record) as DnsRecord);
  shownRecords.set(record, known);
  return known;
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
  const zones = peer.store;
  let found: Found | undefined;
  const store = (): Step[] => {
    found = zones.isBlank ? undefined : zones.find(domain, question.type);
    if (found && (found.kind === 'records' || found.kind === 'referral'))
      return [{ type: 'send_dns_records', records: found.records.map(shown) }];
    if (exists(peer, domain)) return [{ type: 'send_dns_records', records: [] }];
    return [{ type: found?.kind === 'outside' ? 'send_dns_refused' : 'send_dns_nxdomain' }];
  };
  const missing = peer.inventsMisses
    ? () => ((found?.kind ?? 'missing') === 'missing' && !exists(peer, domain) ? toInvent(zones, domain) : undefined)
    : undefined;
  return after(peer.ask('dns_query', fields, { store, missing }), (answer) => {
    if (!answer.ok) return { rcode: RCODE.SERVFAIL };
    const [first] = answer.actions;
    if (first?.type === 'ignore_query') return undefined;
    if (first?.type === 'send_dns_refused') return { rcode: RCODE.REFUSED };
    if (first?.type === 'send_dns_response') return toBytes(first.data, 'hex');
    if (found?.kind === 'referral')
      return { rcode: RCODE.NOERROR, answers: chain, authorities: found.records, glue: found.glue };
    const isMissing = first?.type === 'send_dns_nxdomain' && !exists(peer, domain);
    const records =
      found?.kind === 'records'
        ? found.records.map((record) => named(record, question.name))
        : recordsIn(answer.actions, question);
    if (records.length === 0)
      return negative(isMissing ? RCODE.NXDOMAIN : RCODE.NOERROR, question, chain, zones.soaFor(domain));
    // A stub resolver does not follow an alias, so one whose target is known here is followed for it.
    const all = [...chain, ...records];
    const alias = records.at(-1);
    const follow =
      alias?.type === 'CNAME' &&
      !['CNAME', 'ANY'].includes(question.type) &&
      all.length <= MAX_ALIASES &&
      !all.some(({ name }) => normalName(name) === alias.data) &&
      (exists(peer, alias.data) || Boolean(zones.soaFor(alias.data)) || zones.find(alias.data, 'A').kind === 'records');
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
