// What a client says once it is in.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { IDisconnectPacket, IPublishPacket, ISubscribePacket, IUnsubscribePacket, Packet } from 'mqtt-packet';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { describePayload } from '../../../kit/messaging/payload.ts';
import { acceptByDefault, succeeds, type Verdict, verdictOf } from '../../../kit/messaging/verdict.ts';
import type { FieldsOf } from '../../../kit/vocabulary.ts';
import type { Broker } from '../../../stores/topics/broker.ts';
import { filterProblem, readFilter } from '../../../stores/topics/names.ts';
import { bytesOf, type Interest, type Message, type Qos, type Session } from '../../../stores/topics/session.ts';
import { OverLimit } from '../../../wire/fault.ts';
import { type Admission, MAX_ALIASES } from './admission.ts';
import { describeProperties, REASON, Violation } from './codec.ts';
import type { Line } from './line.ts';
import { fromAction, fromPacket } from './message.ts';
import type { events, MqttPeer, Publish } from './vocabulary.ts';

const MAX_FILTERS = 1024;
const MAX_LISTED_CLIENTS = 100;
const CODES = {
  accept: REASON.success,
  discard: REASON.success,
  refuse: REASON.notAuthorized,
  overloaded: REASON.quotaExceeded,
  unavailable: REASON.unspecified,
};

/** Publishes for a handler, a task or the operator. False when it is to be retained and does not fit. */
export function publishAction(broker: Broker, action: Publish): boolean {
  const message = fromAction(action);
  if (action.to_client_id === undefined) return broker.publish(message);
  broker.sessionOf(action.to_client_id)?.offer({ message, qos: message.qos, retain: message.retain, ids: undefined });
  return true;
}

function checkCount(filters: readonly unknown[]): void {
  if (filters.length === 0) throw new Violation(REASON.protocolError, 'a packet names no filter');
  if (filters.length > MAX_FILTERS) throw new OverLimit(`a packet has over ${MAX_FILTERS} filters`);
}

/** The journal keeps what this returns, so it holds on to nothing of the connection. */
function describer(
  broker: Broker,
  client: Conversation['client'],
  message: Message,
  packetId: number | undefined,
  duplicate: boolean,
): () => FieldsOf<typeof events.mqtt_publish> {
  return () => {
    const { topic, qos, retain, payload, properties } = message;
    const contents = describePayload(payload);
    return {
      topic,
      ...contents,
      qos,
      retain,
      ...describeProperties(properties),
      ...client,
      will: packetId === undefined,
      payload_is_text: contents.encoding === 'utf8',
      payload_size: payload.length,
      duplicate,
      packet_id: packetId ?? 0,
      connected_clients: broker.connectedIds(MAX_LISTED_CLIENTS),
    };
  };
}

export class Conversation {
  readonly client: { client_id: string; username?: string };
  will: Admission['will'];
  #peer: MqttPeer;
  #line: Line;
  #session: Session;
  #expirySecs: number;
  #aliases = new Map<number, string>();

  constructor(peer: MqttPeer, line: Line, { session, expirySecs, will, greetings }: Admission) {
    const { clientId, username } = session;
    this.client = { client_id: clientId, ...(username !== undefined && { username }) };
    this.will = will;
    this.#peer = peer;
    this.#line = line;
    this.#session = session;
    this.#expirySecs = expirySecs;
    peer.onPush((action: Publish) => publishAction(peer.store, { ...action, to_client_id: clientId }));
    this.#react(greetings);
  }

  /** False once another connection has taken the session. */
  get #ownsSession(): boolean {
    return this.#session.outlet === this.#line;
  }

  hear(packet: Packet): MaybeAsync<unknown> {
    const [line, session, messageId] = [this.#line, this.#session, packet.messageId ?? 0];
    const found = (isKnown: boolean): number => (isKnown ? REASON.success : REASON.unknownPacketId);
    switch (packet.cmd) {
      case 'publish':
        return this.#publish(packet);
      case 'puback':
      case 'pubcomp':
        return session.acknowledge(messageId);
      case 'pubrec':
        if (Number(packet.reasonCode) >= REASON.unspecified) return session.acknowledge(messageId);
        return line.write({ cmd: 'pubrel', messageId, reasonCode: found(session.release(messageId)) });
      case 'pubrel':
        return line.write({ cmd: 'pubcomp', messageId, reasonCode: found(session.received.delete(messageId)) });
      case 'subscribe':
        return this.#subscribe(packet);
      case 'unsubscribe':
        return this.#unsubscribe(packet);
      case 'pingreq':
        this.#peer.stir();
        return line.write({ cmd: 'pingresp' });
      case 'disconnect':
        return this.#disconnect(packet);
      default:
        throw new Violation(REASON.protocolError, `a client may not send ${packet.cmd} here`);
    }
  }

  /** A will is put to the handlers as any message is, so it gets round no rule. */
  async end(): Promise<void> {
    const { store } = this.#peer;
    if (this.#ownsSession) store.leave(this.#session, this.#expirySecs);
    if (!this.will || this.#peer.signal.aborted) return;
    const { message, delaySecs } = this.will;
    const { outcome, others } = await this.#ask(message, undefined, false);
    const publish = (): void => {
      if (outcome === 'accept') store.publish(message);
      for (const action of others) publishAction(store, action);
    };
    store.bequeath(this.#session, { delaySecs, bytes: bytesOf(message), publish });
  }

  #react(actions: readonly Publish[]): void {
    for (const action of actions) publishAction(this.#peer.store, action);
  }

  #ask(message: Message, packetId: number | undefined, isRepeat: boolean): MaybeAsync<Verdict<Publish>> {
    const fields = describer(this.#peer.store, this.client, message, packetId, isRepeat);
    return after(
      this.#peer.ask('mqtt_publish', fields, { store: acceptByDefault, bytes: bytesOf(message) }),
      verdictOf,
    );
  }

  #topicOf({ topic, properties }: IPublishPacket): string {
    const alias = properties?.topicAlias;
    if (alias === undefined) return topic;
    if (alias < 1 || alias > MAX_ALIASES) throw new Violation(REASON.badAlias, `there is no topic alias ${alias}`);
    if (topic !== '') this.#aliases.set(alias, topic);
    const known = this.#aliases.get(alias);
    if (known === undefined) throw new Violation(REASON.protocolError, `topic alias ${alias} was never set`);
    return known;
  }

  #publish(packet: IPublishPacket): MaybeAsync<unknown> {
    const { qos, messageId = 0 } = packet;
    const [line, session] = [this.#line, this.#session];
    const message = fromPacket(this.#topicOf(packet), packet);
    if (qos === 2 && session.received.has(messageId)) return line.write({ cmd: 'pubrec', messageId });
    return after(this.#ask(message, messageId, packet.dup), ({ outcome, reason, closes, others }) => {
      // The connection that took the session sends an unacknowledged message again.
      if (qos > 0 && !this.#ownsSession) return;
      const fits = outcome !== 'accept' || this.#peer.store.publish(message, session);
      const reasonCode = fits ? CODES[outcome] : REASON.quotaExceeded;
      this.#react(others);
      if (qos === 2 && reasonCode === REASON.success) session.received.add(messageId);
      // Before version 5 an acknowledgement can only mean success, so a refusal is the end of the connection.
      const canAnswer = line.isV5 || reasonCode === REASON.success;
      if (qos > 0 && canAnswer) line.explain({ cmd: qos === 1 ? 'puback' : 'pubrec', messageId, reasonCode }, reason);
      if (closes || (qos > 0 && !canAnswer)) line.finish(REASON.unspecified);
    });
  }

  async #subscribe({ messageId = 0, subscriptions, properties }: ISubscribePacket): Promise<void> {
    const [line, session] = [this.#line, this.#session];
    checkCount(subscriptions);
    const id = properties?.subscriptionIdentifier;
    if (Array.isArray(id)) throw new Violation(REASON.protocolError, 'a SUBSCRIBE has two identifiers');
    const verdicts = [];
    for (const { topic, qos, nl } of subscriptions) {
      const { filter, group } = readFilter(topic);
      if (nl && group && line.isV5) throw new Violation(REASON.protocolError, 'a shared subscription has No Local');
      const fields = { topic: filter, qos, ...this.client, packet_id: messageId, topics: [topic] };
      const options = { store: acceptByDefault, bytes: topic.length };
      verdicts.push(
        filterProblem(topic) ? undefined : verdictOf(await this.#peer.ask('mqtt_subscribe', fields, options)),
      );
    }
    if (!this.#ownsSession) return;
    const fresh: Interest[] = [];
    const granted = verdicts.map((verdict, index) => {
      if (!verdict || !succeeds(verdict)) return verdict ? CODES[verdict.outcome] : REASON.badFilter;
      const { topic, qos: asked, nl = false, rap = false, rh = 0 } = subscriptions[index] as (typeof subscriptions)[0];
      const grants = verdict.others.find((other) => other.type === 'mqtt_suback')?.granted_qos;
      const most = grants?.[index] ?? grants?.at(-1) ?? asked;
      if (most > 2) return REASON.notAuthorized;
      const qos = Math.min(asked, most) as Qos;
      if (verdict.outcome === 'discard') return qos;
      const wantsRetained = rh === 0 || (rh === 1 && !session.has(topic));
      const interest = session.subscribe(topic, { qos, noLocal: nl, keepsRetain: rap, id });
      if (interest && wantsRetained && !interest.group) fresh.push(interest);
      return interest ? qos : REASON.quotaExceeded;
    });
    const codes = line.isV5 ? granted : granted.map((code) => Math.min(code, REASON.unspecified));
    line.explain({ cmd: 'suback', messageId, granted: codes }, verdicts.find((one) => one?.reason)?.reason);
    for (const interest of fresh) {
      if (this.#ownsSession) this.#peer.store.sendRetained(interest);
      // A wildcard may walk every retained topic, so other clients get a turn after each.
      if (/[+#]/.test(interest.filter)) await nextTurn();
    }
    this.#react(verdicts.flatMap((one) => one?.others.filter((other) => other.type === 'mqtt_publish') ?? []));
    if (verdicts.some((one) => one?.closes)) line.finish(REASON.unspecified);
  }

  async #unsubscribe({ messageId = 0, unsubscriptions: topics, length }: IUnsubscribePacket): Promise<void> {
    checkCount(topics);
    const granted = topics.map((topic) => (this.#session.unsubscribe(topic) ? REASON.success : REASON.noSubscription));
    this.#line.write({ cmd: 'unsuback', messageId, granted });
    const fields = { ...this.client, packet_id: messageId, topics };
    const { others, closes } = verdictOf(await this.#peer.ask('mqtt_unsubscribe', fields, { bytes: length }));
    this.#react(others);
    if (closes) this.#line.finish(REASON.unspecified);
  }

  #disconnect({ reasonCode = REASON.success, properties }: IDisconnectPacket): void {
    const expirySecs = properties?.sessionExpiryInterval ?? this.#expirySecs;
    if (expirySecs > 0 && this.#expirySecs === 0)
      throw new Violation(REASON.protocolError, 'a DISCONNECT cannot make a session last');
    this.#expirySecs = expirySecs;
    if (reasonCode === REASON.success) this.will = undefined;
    this.#line.isFinished = true;
  }
}
