// A CONNECT, up to its CONNACK.
import { randomBytes } from 'node:crypto';
import type { IConnectPacket } from 'mqtt-packet';
import { withoutEmpty } from '../../../base/json.ts';
import { succeeds, unlessHandled, verdictOf } from '../../../kit/messaging/verdict.ts';
import type { Message, Session } from '../../../stores/topics/session.ts';
import { OLD_CONNACKS, REASON, Violation } from './codec.ts';
import type { Line } from './line.ts';
import { fromPacket } from './message.ts';
import type { MqttPeer, Publish } from './vocabulary.ts';

export const MAX_ALIASES = 64;
const MAX_CLIENT_ID = 1024;

export interface Admission {
  session: Session;
  expirySecs: number;
  will: { message: Message; delaySecs: number } | undefined;
  /** What the handler of the connection publishes. */
  greetings: Publish[];
}

async function loginRefusal(peer: MqttPeer, { username = '', password }: IConnectPacket): Promise<number | undefined> {
  if (peer.params.users === undefined && !peer.isHandled('mqtt_login')) return undefined;
  const answer = await peer.ask('mqtt_login', { username, password: password?.toString() ?? '' });
  if (!answer.ok) return REASON.unavailable;
  if (answer.actions[0]?.type === 'accept_login') return undefined;
  return username ? REASON.badLogin : REASON.notAuthorized;
}

/** Gives undefined when the client is turned away. */
export async function admit(peer: MqttPeer, line: Line, packet: IConnectPacket): Promise<Admission | undefined> {
  const { username, clean = true, properties = {} } = packet;
  if (properties.receiveMaximum === 0 || properties.maximumPacketSize === 0)
    throw new Violation(REASON.protocolError, 'a limit in the CONNECT is zero');
  if (properties.authenticationMethod !== undefined)
    throw new Violation(REASON.badAuthMethod, 'the client asks for enhanced authentication');
  if (packet.clientId.length > MAX_CLIENT_ID || (packet.clientId === '' && !clean && !line.isV5))
    throw new Violation(
      REASON.badClientId,
      `a client id is over ${MAX_CLIENT_ID} characters, or a lasting one is empty`,
    );
  line.agree(packet);
  const will = packet.will && {
    message: fromPacket(packet.will.topic, packet.will),
    delaySecs: packet.will.properties?.willDelayInterval ?? 0,
  };
  const refusal = await loginRefusal(peer, packet);
  if (refusal) return void line.finish(refusal);
  const clientId = packet.clientId || `auto-${randomBytes(9).toString('hex')}`;
  const fields = withoutEmpty({
    client_id: clientId,
    username,
    has_password: packet.password !== undefined,
    clean_session: clean,
    keep_alive: packet.keepalive ?? 0,
    protocol_name: String(packet.protocolId),
    protocol_level: Number(packet.protocolVersion),
    will_topic: packet.will?.topic,
    will_message: packet.will?.payload.toString(),
  });
  const options = { ...unlessHandled(peer, 'mqtt_connect', fields), bytes: packet.length };
  const verdict = verdictOf(await peer.ask('mqtt_connect', fields, options));
  const code = verdict.others.find((other) => other.type === 'mqtt_connack')?.return_code;
  if (code) return void line.finish(Number(OLD_CONNACKS[code]));
  if (!succeeds(verdict))
    return void line.finish(verdict.outcome === 'refuse' ? REASON.notAuthorized : REASON.unavailable, verdict.reason);
  const expirySecs = line.isV5 ? (properties.sessionExpiryInterval ?? 0) : clean ? 0 : Infinity;
  const opened = peer.store.open({ clientId, username, isLasting: expirySecs > 0 }, clean);
  if (!opened) return void line.finish(line.isV5 ? REASON.quotaExceeded : REASON.unavailable);
  const { session, isResumed } = opened;
  line.write({
    cmd: 'connack',
    returnCode: 0,
    reasonCode: REASON.success,
    sessionPresent: isResumed && packet.protocolVersion !== 3,
    properties: {
      topicAliasMaximum: MAX_ALIASES,
      maximumPacketSize: peer.params.max_packet_size,
      ...(packet.clientId === '' && { assignedClientIdentifier: clientId }),
    },
  });
  line.isAdmitted = true;
  line.isFinished = verdict.closes;
  session.outlet = line;
  session.maxBacklog = peer.params.max_backlog_bytes;
  session.resume();
  return { session, expirySecs, will, greetings: verdict.others.filter((other) => other.type === 'mqtt_publish') };
}
