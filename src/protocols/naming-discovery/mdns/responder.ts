// Answering a query: what is sent, and to whom (RFC 6762, 5.4, 6 and 7.1).
import packet from 'dns-packet';
import { toWire } from '../../../kit/dns/records.ts';
import type { Send } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { type Catalogue, HOST_TTL, unique } from './catalogue.ts';
import {
  fitting,
  fold,
  GROUP,
  identityOf,
  type Message,
  type Question,
  RESPONSE,
  type Rr,
  writeMessage,
  writeResponses,
} from './messages.ts';
import { type events, SERVICE_TYPES } from './vocabulary.ts';

const MAX_QUESTIONS = 64;
const MAX_NOTED = 4096;
const LEGACY_TTL = 10;
const [QUIET_MS, PROBE_QUIET_MS] = [1000, 200];

type Asker = Peer<typeof events, unknown>;

export class Responder {
  #catalogue: Catalogue;
  #port: number;
  #isOnLink: boolean;
  /** When each record last went to the group in an answer. */
  #multicastAt = new Map<string, number>();

  constructor(catalogue: Catalogue, port: number, isOnLink: boolean) {
    this.#isOnLink = isOnLink;
    this.#catalogue = catalogue;
    this.#port = port;
  }

  /** For a plain DNS client, which knows nothing of caches that are flushed (6.7). */
  async answerLegacy(peer: Asker, query: Message & { maxBytes: number }, send: Send): Promise<void> {
    const questions = query.questions.slice(0, MAX_QUESTIONS);
    const plain = (records: readonly Rr[]): Rr[] =>
      records.map((one) => ({ ...one, flush: false, ttl: Math.min(one.ttl, LEGACY_TTL) }));
    const all = [...unique((await this.#answersTo(peer, query)).flatMap(({ records }) => records)).values()];
    // With no link, no other host could answer, so a list of no service types is the whole truth.
    const isEmptyList = !this.#isOnLink && questions.some(({ name }) => fold(name) === SERVICE_TYPES);
    if (all.length === 0 && !isEmptyList) return;
    const start = { id: query.id, flags: RESPONSE, questions: questions.map(({ name, type }) => ({ name, type })) };
    const room = (message: Partial<Message>): number => query.maxBytes - writeMessage(message).length;
    const answers = fitting(plain(all.filter(({ type }) => type !== 'NSEC')), room(start));
    const isCut = answers.length < all.filter(({ type }) => type !== 'NSEC').length;
    const additionals = fitting(plain(this.#catalogue.additionalsFor(answers)), room({ ...start, answers }));
    send(writeMessage({ ...start, flags: RESPONSE | (isCut ? packet.TRUNCATED_RESPONSE : 0), answers, additionals }));
  }

  async answer(peer: Asker, query: Message, send: Send): Promise<void> {
    const isProbe = query.authorities.length > 0;
    const found = await this.#answersTo(peer, query);
    const [direct, shared]: [Rr[], Rr[]] = [[], []];
    const now = performance.now();
    for (const { question, records } of found) {
      for (const record of records) {
        const since = now - (this.#multicastAt.get(identityOf(record)) ?? -Infinity);
        if (question.wantsUnicast) direct.push(record);
        // Every cache on the link is refreshed within a quarter of a record's life, whoever asks.
        const quietMs = isProbe ? PROBE_QUIET_MS : question.wantsUnicast ? (record.ttl * 1000) / 4 : QUIET_MS;
        if (since >= quietMs) shared.push(record);
      }
    }
    for (const identity of unique(shared).keys()) {
      this.#multicastAt.delete(identity);
      this.#multicastAt.set(identity, now);
      if (this.#multicastAt.size > MAX_NOTED) this.#multicastAt.delete(String(this.#multicastAt.keys().next().value));
    }
    const write = (records: Rr[]): Buffer[] =>
      writeResponses([...unique(records).values()], (part) => this.#catalogue.additionalsFor(part));
    for (const data of write(direct)) send(data);
    for (const data of write(shared)) send(data, { ...GROUP, port: this.#port });
  }

  /** Without those that the asker says it knows for at least half of their life. */
  #answersTo(peer: Asker, query: Message): Promise<{ question: Question; records: Rr[] }[]> {
    const known = unique(query.answers);
    const isNews = (record: Rr): boolean => (known.get(identityOf(record))?.ttl ?? -1) < record.ttl / 2;
    // Defending a name against a probe is housekeeping.
    const isProbe = query.authorities.length > 0;
    return Promise.all(
      query.questions.slice(0, MAX_QUESTIONS).map(async (question) => {
        const records = isProbe ? this.#catalogue.answersTo(question) : await this.#ask(peer, question);
        return { question, records: records.filter(isNews) };
      }),
    );
  }

  async #ask(peer: Asker, question: Question): Promise<Rr[]> {
    const { name, type } = question;
    const fields = { name: fold(name), query_type: type, client_ip: peer.remote.host };
    const registered = () => [
      { type: this.#catalogue.answersTo(question).length > 0 ? 'send_mdns_registered' : 'ignore_query' } as const,
    ];
    // A link is full of questions for other hosts, so they reach the model only through a handler.
    const remembered = () => (peer.foresee('mdns_query', fields) ? undefined : registered());
    const answer = await peer.ask('mdns_query', fields, { store: registered, remembered });
    return (answer.ok ? answer.actions : []).flatMap((reply) => {
      if (reply.type !== 'send_mdns_records')
        return reply.type === 'ignore_query' ? [] : this.#catalogue.answersTo(question);
      const asked = reply.records.filter((one) => type === 'ANY' || one.type === type);
      return asked.map((one) => ({ ...toWire({ ttl: HOST_TTL, ...one }, name), flush: one.type !== 'PTR' }) as Rr);
    });
  }
}
