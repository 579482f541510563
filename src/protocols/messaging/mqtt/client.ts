import type { IConnackPacket, IPublishPacket, Packet } from 'mqtt-packet';
import { z } from 'zod';
import { withoutEmpty } from '../../../base/json.ts';
import { defineClient, heard, type Link } from '../../../kit/client.ts';
import { connectStream } from '../../../kit/connect-stream.ts';
import { ListeningClient, waitForMessages } from '../../../kit/messaging/listening-client.ts';
import { blame, describePayload, escapesJson, showMessage } from '../../../kit/messaging/payload.ts';
import { inboxReader, type ReadInbox } from '../../../kit/pipelining.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { clientTlsParams } from '../../../kit/tls-params.ts';
import { type ActionOf, action } from '../../../kit/vocabulary.ts';
import { filterProblem, topicProblem } from '../../../stores/topics/names.ts';
import type { Message, Qos } from '../../../stores/topics/session.ts';
import { formatAddress } from '../../../transport/address.ts';
import { Connection } from '../../../transport/connection.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { Codec, describeProperties, OLD_CONNACKS, payloadIn, REASON } from './codec.ts';
import {
  fromAction,
  incomingMessage,
  outgoingMessage,
  propertiesOf,
  qosField,
  shortText,
  wildcards,
} from './message.ts';

const MAX_PACKET_BYTES = 17 * 1024 * 1024;
const LEVELS = { '3.1': 3, '3.1.1': 4, '5': 5 } as const;
const LASTING_SECS = 0xffff_ffff;

const params = {
  client_id: shortText.optional().describe('Without one, the broker chooses.'),
  username: shortText.optional(),
  password: shortText.optional(),
  keep_alive: z.int().min(0).max(65_535).default(60).describe('Seconds between pings.'),
  clean_session: z.boolean().default(true).describe('False resumes the session of client_id, and keeps it.'),
  protocol_version: z.literal(['3.1', '3.1.1', '5', 3.1, 5]).default('3.1.1'),
  will: z
    .strictObject({ topic: z.string(), payload: shortText, qos: qosField.optional(), retain: z.boolean().optional() })
    .optional()
    .describe('What the broker publishes if the connection breaks.'),
  tls_enabled: z.boolean().optional().describe('Speak TLS. An address that starts with mqtts:// implies it.'),
  ...clientTlsParams,
};

const events = {
  mqtt_connected: heard({
    about: 'The broker has let the client in.',
    fields: { remote_addr: z.string(), client_id: z.string(), session_present: z.boolean() },
    example: { remote_addr: '127.0.0.1:1883', client_id: 'name', session_present: false },
    opening: true,
  }),
  mqtt_message_received: heard({
    about: 'A message came.',
    fields: incomingMessage,
    example: { topic: 'alpha', payload: 'text', encoding: 'utf8', qos: 0, retain: false, user_properties: {} },
    keys: ['topic', 'payload'],
    wildcards,
  }),
  mqtt_subscribed: heard({
    about: 'The broker confirmed a subscription. Only a handler that names this event hears of it.',
    fields: { topics: z.array(z.string()), granted_qos: z.array(z.int()) },
    example: { topics: ['alpha'], granted_qos: [0] },
    housekeeping: true,
  }),
};

const topics = z.array(z.string()).min(1).max(1024);
function checkFilters(given: { topics: string[] }): void {
  for (const [index, filter] of given.topics.entries()) blame(['topics', index], filterProblem(filter));
}

const actions = {
  subscribe: action({
    listens: true,
    about: 'Listen to topics. + stands for one level, and # for all the rest.',
    fields: { topics, qos: qosField.optional() },
    check: checkFilters,
  }),
  publish: action({
    about: 'Send a message.',
    fields: outgoingMessage,
    check: fromAction,
    escapes: escapesJson('payload'),
  }),
  unsubscribe: action({ about: 'Stop listening to topics.', fields: { topics }, check: checkFilters }),
  wait_for_messages: waitForMessages,
};

type MqttLink = Link<typeof events, ParamsOf<typeof params>>;

function refusal(what: string, code: number, packet: Packet): Error {
  const name = Object.entries(REASON).find(([, known]) => known === code)?.[0] ?? 'reason';
  const { reasonString } = (packet as IConnackPacket).properties ?? {};
  const words = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
  return new Error(`the broker ${what}: ${words} (0x${code.toString(16)})${reasonString ? `, ${reasonString}` : ''}`);
}

class Conversation {
  #link: MqttLink;
  #line: ListeningClient;
  #read: ReadInbox;
  #codec: Codec;
  #lastId = 0;
  /** The latest packet that answers the step in hand. */
  #reply: Packet | undefined;
  #unansweredPings = 0;
  #pinger: NodeJS.Timeout | undefined;
  /** The QoS 2 messages that are reported and not yet released. */
  #received = new Set<number>();

  constructor(link: MqttLink, line: ListeningClient) {
    this.#link = link;
    this.#line = line;
    this.#read = inboxReader(line.stream);
    this.#codec = new Codec(LEVELS[link.params.protocol_version]);
  }

  async connect(): Promise<void> {
    const { client_id, username, password, keep_alive, clean_session, will } = this.#link.params;
    const { version } = this.#codec;
    const clientId = client_id || (version === 3 ? `netget-${Math.random().toString(36).slice(2, 14)}` : '');
    this.#write({
      cmd: 'connect',
      protocolId: version === 3 ? 'MQIsdp' : 'MQTT',
      protocolVersion: version,
      clientId,
      clean: clean_session,
      keepalive: keep_alive,
      ...withoutEmpty({ username, password: password === undefined ? undefined : Buffer.from(password) }),
      ...(will && { will: { ...will, qos: (will.qos ?? 0) as Qos } }),
      properties: { maximumPacketSize: MAX_PACKET_BYTES, sessionExpiryInterval: clean_session ? 0 : LASTING_SECS },
    });
    void this.#line.listen(async () =>
      this.#hear(await this.#read((inbox) => this.#codec.read(inbox, MAX_PACKET_BYTES))),
    );
    const { properties } = await this.#line.until(() => this.#reply?.cmd === 'connack' && this.#reply);
    const secs = properties?.serverKeepAlive ?? keep_alive;
    if (secs > 0) this.#pinger = setInterval(() => this.#keepAlive(), secs * 1000).unref();
    // A resumed session's messages are in before the first step.
    if (!clean_session) await this.#settle();
  }

  async perform(step: ActionOf<typeof actions>): Promise<void> {
    if (step.type === 'wait_for_messages') return this.#line.waitForMessages(step.count);
    this.#lastId = (this.#lastId % 65_535) + 1;
    const messageId = this.#lastId;
    if (step.type === 'publish') await this.#publish(fromAction(step), messageId);
    else if (step.type === 'subscribe') await this.#subscribe(step.topics, (step.qos ?? 0) as Qos, messageId);
    else await this.#exchange({ cmd: 'unsubscribe', messageId, unsubscriptions: step.topics }, 'unsuback');
    await this.#settle();
  }

  leave(): void {
    clearInterval(this.#pinger);
    this.#write({ cmd: 'disconnect' });
  }

  #write(packet: Packet): void {
    this.#line.stream.write(this.#codec.encode(packet));
  }

  #ping(): void {
    this.#unansweredPings++;
    this.#write({ cmd: 'pingreq' });
  }

  #keepAlive(): void {
    const { stream } = this.#line;
    if (stream.closed) clearInterval(this.#pinger);
    else if (this.#unansweredPings > 2 && !this.#line.isReporting)
      stream.destroy(new Error('the broker answers no pings'));
    else this.#ping();
  }

  /** A broker answers in order, so what a step set off, such as retained messages, comes before a ping's reply. */
  async #settle(): Promise<void> {
    this.#ping();
    await this.#line.until(() => this.#unansweredPings === 0);
  }

  async #exchange<C extends Packet['cmd']>(packet: Packet, answer: C): Promise<Extract<Packet, { cmd: C }>> {
    this.#reply = undefined;
    this.#write(packet);
    const reply = await this.#line.until(() => this.#reply?.cmd === answer && this.#reply);
    const code = 'reasonCode' in reply ? Number(reply.reasonCode) : REASON.success;
    if (code >= REASON.unspecified) throw refusal('refused it', code, reply);
    return reply as Extract<Packet, { cmd: C }>;
  }

  async #publish(message: Message, messageId: number): Promise<void> {
    const { topic, qos, retain } = message;
    const contents = { payload: Buffer.from(message.payload, 'latin1'), properties: propertiesOf(message) };
    const packet = { cmd: 'publish' as const, topic, qos, retain, dup: false, messageId, ...contents };
    if (qos === 0) return this.#write(packet);
    await this.#exchange(packet, qos === 1 ? 'puback' : 'pubrec');
    if (qos === 2) await this.#exchange({ cmd: 'pubrel', messageId }, 'pubcomp');
  }

  async #subscribe(topics: string[], qos: Qos, messageId: number): Promise<void> {
    const subscriptions = topics.map((topic) => ({ topic, qos }));
    const reply = await this.#exchange({ cmd: 'subscribe', messageId, subscriptions }, 'suback');
    const granted_qos = topics.map((_, index) => Number(reply.granted[index] ?? REASON.unspecified));
    const refused = granted_qos.findIndex((code) => code >= REASON.unspecified);
    if (refused >= 0) throw refusal(`refused ${topics[refused]}`, Number(granted_qos[refused]), reply);
    await this.#link.report('mqtt_subscribed', { topics, granted_qos });
  }

  async #hear(packet: Packet): Promise<void> {
    const { messageId = 0 } = packet;
    if (packet.cmd === 'connack') return this.#admitted(packet);
    if (packet.cmd === 'disconnect') throw refusal('disconnected', packet.reasonCode ?? REASON.success, packet);
    if (packet.cmd === 'pingresp') this.#unansweredPings = Math.max(0, this.#unansweredPings - 1);
    else if (packet.cmd === 'pubrel') {
      this.#received.delete(messageId);
      this.#write({ cmd: 'pubcomp', messageId });
    } else if (packet.cmd === 'publish') await this.#take(packet);
    else if (messageId === this.#lastId) this.#reply = packet;
  }

  /** A message is acknowledged once it is reported, so a lasting session keeps one that a close cuts short. */
  async #take(packet: IPublishPacket): Promise<void> {
    const { topic, qos, retain, messageId = 0 } = packet;
    if (qos < 2 || !this.#received.has(messageId)) {
      const payload = payloadIn(packet);
      const fields = { topic, ...describePayload(payload), qos, retain, ...describeProperties(packet.properties) };
      await this.#line.received(this.#link.report('mqtt_message_received', fields, showMessage(topic, payload)));
    }
    if (qos === 2) this.#received.add(messageId);
    if (qos > 0) this.#write({ cmd: qos === 1 ? 'puback' : 'pubrec', messageId });
  }

  #admitted(packet: IConnackPacket): void {
    if (this.#pinger || this.#reply) throw new PeerFault('the broker sent a second CONNACK');
    const code = packet.reasonCode ?? OLD_CONNACKS[Number(packet.returnCode)] ?? REASON.unspecified;
    if (code !== REASON.success) throw refusal('refused the connection', code, packet);
    this.#reply = packet;
    void this.#link.report('mqtt_connected', {
      remote_addr: formatAddress(this.#link.target),
      client_id: packet.properties?.assignedClientIdentifier ?? this.#link.params.client_id ?? '',
      session_present: packet.sessionPresent,
    });
  }
}

export default defineClient({
  port: ({ tls_enabled }) => (tls_enabled ? 8883 : 1883),
  params,
  checkParams({ username, password, client_id, clean_session, will }) {
    if (password !== undefined && username === undefined) blame(['password'], 'needs username too');
    if (!clean_session && !client_id) blame(['clean_session'], 'can be false only with a client_id');
    if (will) blame(['will', 'topic'], topicProblem(will.topic));
  },
  replySecs: 30,
  hearsUnasked: true,
  events,
  actions,
  async connect(link) {
    const line = new ListeningClient(link, new Connection(await connectStream(link, 'mqtts')));
    const conversation = new Conversation(link, line);
    return line.open(
      () => conversation.connect(),
      (step) => conversation.perform(step),
      () => conversation.leave(),
    );
  },
});
