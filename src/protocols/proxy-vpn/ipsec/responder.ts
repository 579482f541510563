import { createHmac, randomBytes } from 'node:crypto';
import type { Send } from '../../../kit/over-udp.ts';
import type { Peer } from '../../../kit/peer.ts';
import { every } from '../../../kit/station.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, u16 } from '../../../wire/layout.ts';
import { Association } from './association.ts';
import { keyShare } from './key-share.ts';
import {
  bodiesOf,
  MARKER,
  type Message,
  NO_SPI,
  needed,
  nonceOf,
  notificationsOf,
  notify,
  type Payload,
  plainMessage,
  readIdentity,
  readMessage,
  readPayloads,
  unsupportedIn,
  writeIdentity,
} from './messages.ts';
import { FLAG, IKE_PROTOCOL, keyExchange, PAYLOAD, SHARED_KEY } from './packets.ts';
import { choose, proposalNames, readProposals, suiteName, writeChoice } from './suites.ts';
import { DEFAULT_KEY, type events, type Params } from './vocabulary.ts';

const MAX_HALF_OPEN = 256;
const MAX_VENDOR_BYTES = 64;
const SWEEP_MS = 1000;
const COOKIE_MS = 60_000;

type IkePeer = Peer<typeof events, Params>;

interface Entry {
  /** Made from the initiator's address, SPI and nonce, so a repeat of its IKE_SA_INIT finds the entry (RFC 7296, 2.1). */
  spi: string;
  sa: Association;
  /** A closed SA stays only to repeat its last response. */
  state: 'half open' | 'established' | 'closed';
  identity: string;
  /** The last request, and its response once there is one. */
  id: number;
  request: Buffer;
  response?: Buffer;
  heardAt: number;
}

export class Responder {
  #own: IkePeer;
  #secret = randomBytes(32);
  /** Peers that have proved nothing cannot push out those that have. */
  #unproven = new Map<string, Entry>();
  #established = new Map<string, Entry>();

  constructor(own: IkePeer) {
    this.#own = own;
    every(own, SWEEP_MS, () => this.#sweep());
  }

  async hear(peer: IkePeer, datagram: Buffer, send: Send): Promise<void> {
    const message = readMessage(datagram);
    const reply = (bytes: Buffer): void => send(message.isMarked ? Buffer.concat([MARKER, bytes]) : bytes);
    if (message.flags & FLAG.response || !(message.flags & FLAG.initiator))
      throw new PeerFault('a message is no request from an initiator');
    if (message.exchange === 'IKE_SA_INIT') return this.#begin(peer, message, reply);
    const entry = this.#find(message.responderSpi);
    if (!entry) throw new PeerFault('a message is for no SA of ours');
    if (message.bytes.equals(entry.request)) return entry.response && reply(entry.response);
    const payloads = entry.sa.open(message);
    if (message.id !== entry.id + 1 || !entry.response || entry.state === 'closed')
      throw new PeerFault('a message is replayed or out of turn');
    if ((message.exchange === 'IKE_AUTH') !== (entry.state === 'half open'))
      throw new PeerFault('IKE_AUTH must come once, straight after IKE_SA_INIT');
    Object.assign(entry, { id: message.id, request: message.bytes, response: undefined, heardAt: performance.now() });
    const respond = (answer: Payload[], state: Entry['state']): void => {
      entry.response = entry.sa.seal('response', message, answer);
      this.#keep(entry, state);
      reply(entry.response);
    };
    const unsupported = unsupportedIn(payloads);
    if (unsupported) return respond([unsupported], entry.state === 'half open' ? 'closed' : entry.state);
    try {
      if (message.exchange === 'IKE_AUTH') return await this.#authenticate(peer, entry, payloads, respond);
      if (message.exchange !== 'INFORMATIONAL') return respond([notify('NO_ADDITIONAL_SAS')], entry.state);
      // An initiator that rejects our proof says so, and sends no delete (RFC 7296, 2.21.2).
      const ends =
        bodiesOf(payloads, 'DELETE').some(([protocol]) => protocol === IKE_PROTOCOL) ||
        notificationsOf(payloads).some(({ type }) => type === 'AUTHENTICATION_FAILED');
      respond([], ends ? 'closed' : entry.state);
      if (ends) await peer.ask('ipsec_sa_deleted', { identity: entry.identity });
    } catch (error) {
      if (error instanceof PeerFault) respond([notify('INVALID_SYNTAX')], 'closed');
      throw error;
    }
  }

  async #begin(peer: IkePeer, message: Message, reply: (bytes: Buffer) => void): Promise<void> {
    const { initiatorSpi, exchange, id } = message;
    if (id !== 0 || !message.responderSpi.equals(NO_SPI) || initiatorSpi.equals(NO_SPI))
      throw new PeerFault('IKE_SA_INIT has the wrong SPIs or message id');
    const payloads = readPayloads(message.first, message.body);
    const nonce = nonceOf(payloads);
    const stamp = (purpose: string): Buffer =>
      createHmac('sha256', this.#secret)
        .update(`${purpose} ${peer.remote.host} `)
        .update(initiatorSpi)
        .update(nonce)
        .digest();
    const spi = stamp(`spi ${peer.remote.port}`).subarray(0, NO_SPI.length);
    const known = this.#find(spi);
    if (known?.response && known.request.equals(message.bytes)) return reply(known.response);
    if (known) throw new PeerFault('IKE_SA_INIT is replayed');

    const write = (responderSpi: Buffer, answer: Payload[]): Buffer =>
      plainMessage({ initiatorSpi, responderSpi, exchange, id, flags: FLAG.response }, answer);
    const halfOpen = [...this.#unproven.values()].filter(({ state }) => state === 'half open').length;
    if (halfOpen >= this.#own.params.cookie_threshold) {
      // RFC 7296, 2.6. One from the period before still counts.
      const cookie = (age: number): Buffer => stamp(`cookie ${Math.floor(performance.now() / COOKIE_MS) - age}`);
      const given = notificationsOf(payloads).find(({ type }) => type === 'COOKIE')?.data;
      if (![0, 1].some((age) => given?.equals(cookie(age)))) return reply(write(NO_SPI, [notify('COOKIE', cookie(0))]));
    }

    const proposals = readProposals(needed(payloads, 'SA'));
    const theirs = decode(keyExchange, needed(payloads, 'KE'));
    const conclude = async (response: Buffer, result: string): Promise<void> => {
      reply(response);
      const vendor_ids = bodiesOf(payloads, 'VENDOR').map((body) => body.toString('hex', 0, MAX_VENDOR_BYTES));
      await peer.ask('ipsec_handshake', { proposals: proposalNames(proposals), vendor_ids, result });
    };
    const refuse = (why: Payload): Promise<void> =>
      conclude(write(NO_SPI, [why]), String(notificationsOf([why])[0]?.type));
    const unsupported = unsupportedIn(payloads);
    const choice = choose(proposals, theirs.group);
    if (unsupported || !choice) return refuse(unsupported ?? notify('NO_PROPOSAL_CHOSEN'));
    const { suite } = choice;
    if (suite.group.id !== theirs.group) return refuse(notify('INVALID_KE_PAYLOAD', u16.build(suite.group.id)));

    const share = keyShare(suite.group);
    const secret = share.secretWith(theirs.data);
    const ourNonce = randomBytes(32);
    // With no NAT detection in it, the initiator stays on this port.
    const response = write(spi, [
      { type: PAYLOAD.SA, body: writeChoice(choice.number, suite) },
      { type: PAYLOAD.KE, body: keyExchange.build({ group: theirs.group, data: share.ours }) },
      { type: PAYLOAD.NONCE, body: ourNonce },
      notify('CHILDLESS_IKEV2_SUPPORTED'),
    ]);
    const initiator = { spi: initiatorSpi, nonce, message: message.bytes };
    const sa = new Association('responder', suite, secret, initiator, { spi, nonce: ourNonce, message: response });
    const exchanged = { id, request: message.bytes, response, heardAt: performance.now() };
    this.#keep({ spi: spi.toString('hex'), sa, state: 'half open', identity: '', ...exchanged }, 'half open');
    return conclude(response, suiteName(suite));
  }

  async #authenticate(
    peer: IkePeer,
    entry: Entry,
    payloads: Payload[],
    respond: (answer: Payload[], state: Entry['state']) => void,
  ): Promise<void> {
    const { shared_secret: key = DEFAULT_KEY, identity: configured } = peer.params;
    const [claimed, [wanted], [auth]] = [
      needed(payloads, 'IDi'),
      bodiesOf(payloads, 'IDr'),
      bodiesOf(payloads, 'AUTH'),
    ];
    const identity = readIdentity(claimed);
    const refuse = (): void => respond([notify('AUTHENTICATION_FAILED')], 'closed');
    if (!auth || !entry.sa.isProven(key, claimed, auth)) {
      refuse();
      const reason = auth?.[0] === SHARED_KEY ? 'wrong key' : 'other method';
      peer.warn(`refused ${identity}: ${reason}`);
      await peer.ask('ipsec_auth_failed', { identity, reason });
      return;
    }
    const wants_child_sa = bodiesOf(payloads, 'SA').length > 0;
    const answer = await peer.ask(
      'ipsec_auth_request',
      {
        identity,
        proposal: suiteName(entry.sa.suite),
        ...(wanted && { wanted_identity: readIdentity(wanted) }),
        wants_child_sa,
      },
      { store: () => [{ type: 'accept_peer' }] },
    );
    if (!answer.ok || answer.actions[0]?.type !== 'accept_peer') return refuse();
    entry.identity = identity;
    const ours = wanted && !configured ? wanted : writeIdentity(configured ?? 'vpn.test');
    // The IKE SA stands though its child is refused (RFC 7296, 2.21.2).
    const noChild = wants_child_sa ? [notify('NO_PROPOSAL_CHOSEN')] : [];
    respond([{ type: PAYLOAD.IDr, body: ours }, entry.sa.prove(key, ours), ...noChild], 'established');
  }

  #find(spi: Buffer): Entry | undefined {
    return this.#established.get(spi.toString('hex')) ?? this.#unproven.get(spi.toString('hex'));
  }

  /** A full table forgets the SA that has been silent longest. */
  #keep(entry: Entry, state: Entry['state']): void {
    entry.state = state;
    this.#unproven.delete(entry.spi);
    this.#established.delete(entry.spi);
    const [table, most] =
      state === 'established' ? [this.#established, this.#own.params.max_connections] : [this.#unproven, MAX_HALF_OPEN];
    if (table.size >= most) table.delete(table.keys().next().value as string);
    table.set(entry.spi, entry);
  }

  #sweep(): void {
    const { first_byte_timeout_secs, idle_timeout_secs } = this.#own.params;
    const expire = (table: Map<string, Entry>, secs: number): void => {
      for (const { spi, heardAt, response } of table.values())
        if (response && performance.now() - heardAt > secs * 1000) table.delete(spi);
    };
    expire(this.#unproven, first_byte_timeout_secs);
    expire(this.#established, idle_timeout_secs);
  }
}
