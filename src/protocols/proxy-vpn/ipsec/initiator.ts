import { randomBytes } from 'node:crypto';
import type { Link } from '../../../kit/client.ts';
import { Expected } from '../../../kit/packet-client.ts';
import type { Events } from '../../../kit/vocabulary.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, u16 } from '../../../wire/layout.ts';
import { Association } from './association.ts';
import { keyShare } from './key-share.ts';
import {
  bodiesOf,
  type Message,
  NO_SPI,
  needed,
  nonceOf,
  notificationsOf,
  notify,
  type Packet,
  type Payload,
  plainMessage,
  readIdentity,
  readPayloads,
  writeIdentity,
} from './messages.ts';
import { FLAG, IKE_PROTOCOL, keyExchange, NOTIFY, PAYLOAD } from './packets.ts';
import { choose, GROUPS, readProposals, suiteName, WHOLE_OFFER } from './suites.ts';

const RESEND_MS = 1000;
/** A cookie, another group, and a cookie again (RFC 7296, 2.6.1). */
const MAX_OPENINGS = 4;
const FIRST_STATUS = 16_384;
const DELETE: Payload = { type: PAYLOAD.DELETE, body: Buffer.of(IKE_PROTOCOL, 0, 0, 0) };

type Owner = Pick<Link<Events, unknown>, 'params' | 'signal' | 'warn' | 'ended'>;

function throwIfRefused(payloads: Payload[]): void {
  const error = notificationsOf(payloads).find(
    ({ type }) => (typeof type === 'number' ? type : NOTIFY[type]) < FIRST_STATUS,
  );
  if (error) throw new Error(`the responder answered ${typeof error.type === 'number' ? 'error ' : ''}${error.type}`);
}

/** One IKE SA with no child (RFC 6023). */
export class Initiator {
  isEstablished = false;
  #link: Owner;
  #send: (bytes: Buffer) => void;
  #expected: Expected<Message>;
  #spi = randomBytes(8);
  #sa: Association | undefined;
  #id = 0;
  #theirNextId = 0;

  constructor(link: Owner, send: (bytes: Buffer) => void) {
    this.#link = link;
    this.#send = send;
    this.#expected = new Expected(link);
  }

  hear(message: Message): void {
    if (!message.initiatorSpi.equals(this.#spi)) return;
    if (message.flags & FLAG.response) return void this.#expected.offer(message);
    if (!this.#sa || !this.isEstablished) return;
    const payloads = this.#sa.open(message);
    if (message.id < this.#theirNextId - 1 || message.id > this.#theirNextId) throw new PeerFault('it is out of turn');
    this.#theirNextId = message.id + 1;
    this.#send(
      this.#sa.seal('response', message, message.exchange === 'INFORMATIONAL' ? [] : [notify('NO_ADDITIONAL_SAS')]),
    );
    if (!bodiesOf(payloads, 'DELETE').some(([protocol]) => protocol === IKE_PROTOCOL)) return;
    this.isEstablished = false;
    this.#link.ended();
  }

  async establish(key: string, identity: string): Promise<{ identity: string; proposal: string }> {
    const sa = await this.#agree();
    this.#sa = sa;
    const ours = writeIdentity(identity);
    const payloads = await this.#ask('IKE_AUTH', [{ type: PAYLOAD.IDi, body: ours }, sa.prove(key, ours)]);
    if (bodiesOf(payloads, 'AUTH').length === 0) throwIfRefused(payloads);
    const theirs = needed(payloads, 'IDr');
    if (!sa.isProven(key, theirs, needed(payloads, 'AUTH'))) {
      this.#send(this.#request('INFORMATIONAL', [notify('AUTHENTICATION_FAILED')]));
      throw new Error('the responder did not prove that it has shared_secret');
    }
    this.isEstablished = true;
    return { identity: readIdentity(theirs), proposal: suiteName(sa.suite) };
  }

  async checkLiveness(): Promise<void> {
    throwIfRefused(await this.#ask('INFORMATIONAL', []));
  }

  async delete(): Promise<void> {
    await this.#ask('INFORMATIONAL', [DELETE]);
    this.isEstablished = false;
  }

  /** Deletes the SA, and waits for nothing. */
  abandon(): void {
    if (this.isEstablished) this.#send(this.#request('INFORMATIONAL', [DELETE]));
    this.isEstablished = false;
  }

  async #agree(): Promise<Association> {
    const nonce = randomBytes(32);
    let [group] = GROUPS;
    let share = keyShare(group);
    let cookie: Buffer | undefined;
    for (let count = 0; count < MAX_OPENINGS; count++) {
      const head = { initiatorSpi: this.#spi, responderSpi: NO_SPI, flags: FLAG.initiator, id: 0 };
      const message = plainMessage({ ...head, exchange: 'IKE_SA_INIT' }, [
        ...(cookie ? [notify('COOKIE', cookie)] : []),
        { type: PAYLOAD.SA, body: WHOLE_OFFER },
        { type: PAYLOAD.KE, body: keyExchange.build({ group: group.id, data: share.ours }) },
        { type: PAYLOAD.NONCE, body: nonce },
      ]);
      let payloads: Payload[] = [];
      const dataOf = (name: string): Buffer | undefined =>
        notificationsOf(payloads).find(({ type }) => type === name)?.data;
      const reply = await this.#exchange(message, ({ first, body }) => {
        payloads = readPayloads(first, body);
        // A late answer to an earlier try asks for what this one has already.
        return (
          !(cookie && dataOf('COOKIE')?.equals(cookie)) && !dataOf('INVALID_KE_PAYLOAD')?.equals(u16.build(group.id))
        );
      });
      const wanted = GROUPS.find(({ id }) => dataOf('INVALID_KE_PAYLOAD')?.equals(u16.build(id)));
      if (wanted) [group, share] = [wanted, keyShare(wanted)];
      cookie = dataOf('COOKIE')?.subarray(0, 64) ?? cookie;
      if (wanted || dataOf('COOKIE')) continue;
      throwIfRefused(payloads);
      const suite = choose(readProposals(needed(payloads, 'SA')), group.id)?.suite;
      if (suite?.group !== group) throw new PeerFault('the responder chose algorithms that were not offered');
      if (!dataOf('CHILDLESS_IKEV2_SUPPORTED'))
        throw new Error('the responder wants a child SA, and this client has none');
      const secret = share.secretWith(decode(keyExchange, needed(payloads, 'KE')).data);
      const responder = { spi: reply.responderSpi, nonce: nonceOf(payloads), message: reply.bytes };
      return new Association('initiator', suite, secret, { spi: this.#spi, nonce, message }, responder);
    }
    throw new Error(`the responder sent IKE_SA_INIT back ${MAX_OPENINGS} times`);
  }

  #request(exchange: Packet['exchange'], payloads: Payload[]): Buffer {
    return (this.#sa as Association).seal('request', { exchange, id: ++this.#id }, payloads);
  }

  async #ask(exchange: Packet['exchange'], payloads: Payload[]): Promise<Payload[]> {
    let answer: Payload[] = [];
    await this.#exchange(this.#request(exchange, payloads), (reply) => {
      answer = (this.#sa as Association).open(reply);
      return true;
    });
    return answer;
  }

  async #exchange(request: Buffer, fits: (reply: Message) => boolean): Promise<Message> {
    const secs = this.#link.params.reply_timeout_secs;
    const patience = { ms: secs * 1000, send: () => this.#send(request), resendMs: RESEND_MS };
    const reply = await this.#expected.next((one) => one.id === this.#id && fits(one), patience);
    this.#link.signal.throwIfAborted();
    if (!reply) throw new Error(`no reply in ${secs} s, which is reply_timeout_secs`);
    return reply;
  }
}
