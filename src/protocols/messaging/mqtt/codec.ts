// Framing, and the checks that mqtt-packet leaves out. Both roles use it.
import mqtt, { type IPublishPacket, type Packet } from 'mqtt-packet';
import { messageOf } from '../../../base/errors.ts';
import { leavesOf } from '../../../base/json.ts';
import { describeHeaders } from '../../../kit/messaging/payload.ts';
import type { Bytes } from '../../../stores/keys/reply.ts';
import { OverLimit, PeerFault } from '../../../wire/fault.ts';
import type { Inbox } from '../../../wire/inbox.ts';

type Version = 3 | 4 | 5;
export type Properties = NonNullable<IPublishPacket['properties']>;

/** MQTT 5, 2.4. */
export const REASON = {
  success: 0x00,
  withWill: 0x04,
  noSubscription: 0x11,
  unspecified: 0x80,
  malformed: 0x81,
  protocolError: 0x82,
  unsupportedVersion: 0x84,
  badClientId: 0x85,
  badLogin: 0x86,
  notAuthorized: 0x87,
  unavailable: 0x88,
  busy: 0x89,
  badAuthMethod: 0x8c,
  keepAliveTimeout: 0x8d,
  takenOver: 0x8e,
  badFilter: 0x8f,
  badTopic: 0x90,
  unknownPacketId: 0x92,
  badAlias: 0x94,
  tooLarge: 0x95,
  quotaExceeded: 0x97,
} as const;

/** What the return codes of a CONNACK before version 5 stand for. */
export const OLD_CONNACKS: readonly number[] = [
  REASON.success,
  REASON.unsupportedVersion,
  REASON.badClientId,
  REASON.unavailable,
  REASON.badLogin,
  REASON.notAuthorized,
];

const CONNECT = 0x10;
const REPLACEMENT = Buffer.from('\ufffd');
const MAX_STRING_BYTES = 65_535;

/** A fault that has a reason code of its own. */
export class Violation extends PeerFault {
  readonly reason: number;

  constructor(reason: number, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** The library gives null, -1 or false for a field that is cut short, and a list for one that comes twice. */
function isSound(name: string, value: unknown): boolean {
  if (name === 'userProperties') return Object.values(value as object).every((one) => ![one].flat().includes(null));
  if (name === 'subscriptionIdentifier') return [value].flat().every((one) => typeof one === 'number' && one > 0);
  return value !== null && value !== undefined && value !== -1 && !Array.isArray(value);
}

/** It also turns bytes that are not UTF-8 into U+FFFD, which can outgrow a string's length field. */
function checkText(text: string, frame: Buffer): void {
  const isBroken =
    text.includes('\ufffd') && (!frame.includes(REPLACEMENT) || Buffer.byteLength(text) > MAX_STRING_BYTES);
  if (isBroken || text.includes('\0')) throw new Violation(REASON.malformed, 'a string has a NUL or is not UTF-8');
}

function checkProperties(properties: object | undefined, frame: Buffer): void {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (!isSound(name, value)) throw new Violation(REASON.malformed, `the property ${name} is malformed or repeated`);
    if (typeof value === 'string') checkText(value, frame);
    if (name === 'userProperties') for (const text of leavesOf(Object.entries(value))) checkText(text, frame);
  }
}

function check(packet: Packet, frame: Buffer): void {
  if (packet.messageId !== undefined && packet.messageId < 1)
    throw new Violation(REASON.malformed, `a ${packet.cmd} packet has no id`);
  if ('properties' in packet) checkProperties(packet.properties, frame);
  if (packet.cmd === 'publish') checkText(packet.topic, frame);
  if (packet.cmd === 'subscribe') for (const { topic } of packet.subscriptions) checkText(topic, frame);
  if (packet.cmd !== 'connect') return;
  for (const text of [packet.clientId, packet.username, packet.will?.topic]) checkText(text ?? '', frame);
  checkProperties(packet.will?.properties, frame);
  if (Number(packet.will?.qos) > 2) throw new Violation(REASON.malformed, 'a will has QoS 3');
}

export class Codec {
  /** A server's is unknown until the CONNECT. */
  #options: { protocolVersion: Version | undefined };
  #parser: mqtt.Parser;
  #parsed: Packet | undefined;

  constructor(version?: Version) {
    this.#options = { protocolVersion: version };
    // With no listener for errors, the parser throws them.
    this.#parser = mqtt.parser(this.#options).on('packet', (packet) => {
      this.#parsed = packet;
    });
  }

  get version(): Version | undefined {
    return this.#options.protocolVersion;
  }

  /** The next whole packet, if it has arrived. Its length is checked before anything is kept. */
  read(inbox: Inbox, maxBytes: number): Packet | undefined {
    if (this.version === undefined && (inbox.peek() ?? CONNECT) !== CONNECT)
      throw new PeerFault('the first packet is not a CONNECT');
    let length = 0;
    let at = 1;
    for (let byte: number | undefined = 0x80; byte & 0x80; at++) {
      if (at > 4) throw new Violation(REASON.malformed, "a packet's length takes over four bytes");
      byte = inbox.peek(at);
      if (byte === undefined) return undefined;
      length += (byte & 0x7f) << (7 * (at - 1));
    }
    if (at + length > maxBytes) throw new OverLimit(`a packet is over ${maxBytes} bytes`);
    const frame = inbox.view(at + length);
    if (frame && this.version === undefined) this.#learnVersion(frame.subarray(at));
    return frame && this.#decode(frame);
  }

  encode(packet: Packet): Buffer {
    return mqtt.generate(packet, this.#options);
  }

  #learnVersion(body: Buffer): void {
    const name = ['\0\x04MQTT', '\0\x06MQIsdp'].find((one) => body.toString('latin1', 0, one.length) === one);
    if (!name) throw new PeerFault('the CONNECT names another protocol');
    // A bridge sets the top bit.
    const level = Number(body[name.length]) & 0x7f;
    if (level < 3 || level > 5) throw new Violation(REASON.unsupportedVersion, `there is no protocol level ${level}`);
    this.#options.protocolVersion = level as Version;
  }

  #decode(frame: Buffer): Packet {
    try {
      this.#parser.parse(frame);
    } catch (error) {
      const problem = error instanceof RangeError ? 'it ends in the middle of a field' : messageOf(error);
      throw new Violation(REASON.malformed, `a packet is malformed: ${problem}`);
    }
    const packet = this.#parsed;
    this.#parsed = undefined;
    if (!packet) throw new Violation(REASON.malformed, 'a packet is malformed');
    check(packet, frame);
    return packet;
  }
}

export function payloadIn({ payload }: { payload: Buffer | string }): Bytes {
  return (payload as Buffer).toString('latin1');
}

/** The fields of an event that come from a version 5 message's properties. */
export function describeProperties({ userProperties, contentType, responseTopic, correlationData }: Properties = {}): {
  user_properties: Record<string, string>;
  content_type?: string;
  response_topic?: string;
  correlation_data?: string;
} {
  const pairs = Object.entries(userProperties ?? {}).map(([name, value]) => [name, [value].flat().join(', ')] as const);
  return {
    user_properties: describeHeaders(pairs),
    ...(contentType !== undefined && { content_type: contentType }),
    ...(responseTopic !== undefined && { response_topic: responseTopic }),
    ...(correlationData !== undefined && { correlation_data: correlationData.toString('hex') }),
  };
}
