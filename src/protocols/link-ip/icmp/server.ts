import { readFileSync } from 'node:fs';
import { after, type MaybeAsync } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { arpReply } from '../../../kit/arp.ts';
import { toBytes } from '../../../kit/bytes.ts';
import { type LinkStation, overFrames } from '../../../kit/over-link.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import type { ActionOf } from '../../../kit/vocabulary.ts';
import type { FrameSocket, OutgoingFrame } from '../../../transport/raw.ts';
import { ipText, isGroupMac, isWithin, parsePrefix } from '../../../wire/addresses.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import {
  arp,
  ETHER_TYPES,
  type Frame,
  ICMP,
  type IpPacket,
  icmp,
  ipv4Packet,
  UNREACHABLE,
} from '../../../wire/packets.ts';
import { fragmentsOf, Reassembly } from './fragments.ts';
import { type answers, events, params } from './vocabulary.ts';

/** RFC 1812, section 4.3.2.3: an error stays within 576 bytes. */
const MAX_QUOTED_BYTES = 548;
const [PROTOCOL_AT, DESTINATION_AT] = [9, 16];

type Pinger = Peer<typeof events, ParamsOf<typeof params>>;
type Message = ValueOf<typeof icmp>;

function kernelAnswers(): boolean {
  try {
    return readFileSync('/proc/sys/net/ipv4/icmp_echo_ignore_all', 'utf8').trim() === '0';
  } catch {
    return true;
  }
}

function replyTo(packet: IpPacket, ping: Message, step: ActionOf<typeof answers>): IpPacket | undefined {
  if (step.type === 'ignore_icmp') return undefined;
  const reply = { source: packet.destination, destination: packet.source, protocol: ICMP, ttl: 64, id: packet.id };
  if (step.type === 'send_icmp_echo_reply') {
    const data = step.data === undefined ? ping.data : toBytes(step.data, step.encoding);
    return {
      ...reply,
      ttl: step.ttl ?? reply.ttl,
      payload: icmp.build({ ...ping, type: 'echo_reply', code: 0, data }),
    };
  }
  const quote = { id: 0, sequence: 0, data: ipv4Packet.build(packet).subarray(0, MAX_QUOTED_BYTES) };
  const error: Message =
    step.type === 'send_icmp_unreachable'
      ? { ...quote, type: 'unreachable', code: UNREACHABLE[step.reason ?? 'host'], sequence: step.mtu ?? 0 }
      : { ...quote, type: 'time_exceeded', code: 0 };
  return { ...reply, source: step.source_ip ?? reply.source, payload: icmp.build(error) };
}

function station(own: Pinger, socket: FrameSocket): LinkStation<Pinger, Frame, OutgoingFrame> {
  const { name, mtu, ipv4 } = socket.interface;
  const networks = own.params.ip_addresses.flatMap((text) => parsePrefix(text) ?? []);
  const named = (): readonly string[] => own.namedInRules('icmp_echo_request', 'destination_ip');
  const standsFor = (address: string): boolean =>
    address !== ipv4?.address && (named().includes(address) || networks.some((network) => isWithin(address, network)));
  const isKernels = kernelAnswers();
  if (networks.length + named().length === 0 && (isKernels || !ipv4))
    own.warn(
      `${ipv4 ? `the kernel answers pings for ${ipv4.address} itself. Set net.ipv4.icmp_echo_ignore_all to 1, or give` : `${name} has no address. Give`} the server a free address in ip_addresses`,
    );
  const pieces = new Reassembly();

  function hearIcmp(peer: Pinger, frame: Frame, send: (frame: OutgoingFrame) => void): MaybeAsync<void> {
    const packet = pieces.add(decode(ipv4Packet, frame.payload));
    if (!packet) return;
    const message = decode(icmp, packet.payload);
    const ends = { destination_ip: packet.destination, source_ip: packet.source };
    const isOurs = standsFor(packet.destination);
    if (message.type !== 'echo_request') {
      const fields = { ...ends, icmp_type: String(message.type), code: message.code };
      return isOurs ? after(peer.ask('icmp_message_received', fields), () => {}) : undefined;
    }
    const { id: identifier, sequence, data } = message;
    const fields = { ...ends, sequence, ttl: packet.ttl, size: data.length, identifier };
    const store = () => [{ type: isOurs || !isKernels ? 'send_icmp_echo_reply' : 'ignore_icmp' } as const];
    const describe = () => ({ ...fields, data: data.toString('hex'), encoding: 'hex' as const });
    return after(peer.ask('icmp_echo_request', describe, { store, bytes: 2 * data.length }), (answer) => {
      const reply = answer.ok && answer.actions[0] && replyTo(packet, message, answer.actions[0]);
      for (const piece of reply ? fragmentsOf(reply, mtu) : [])
        send({ destination: frame.source, etherType: ETHER_TYPES.ipv4, payload: ipv4Packet.build(piece) });
    });
  }

  return {
    // What only passes through this machine is none of our business, and neither is a ping to everyone.
    wants({ etherType, payload, destination }) {
      if (etherType === ETHER_TYPES.arp) return true;
      if (payload[PROTOCOL_AT] !== ICMP || payload.length < DESTINATION_AT + 4 || isGroupMac(destination)) return false;
      const address = ipText(payload.subarray(DESTINATION_AT, DESTINATION_AT + 4));
      return address === ipv4?.address || standsFor(address);
    },
    hear(peer, frame, send) {
      if (frame.etherType === ETHER_TYPES.ipv4) return hearIcmp(peer, frame, send);
      const asked = decode(arp, frame.payload);
      // A host that takes the address for itself is not fought.
      const isClaim = asked.senderIp === asked.targetIp || asked.senderIp === '0.0.0.0';
      if (asked.operation === 'request' && !isClaim && standsFor(asked.targetIp))
        socket.send(arpReply(asked, socket.mac));
    },
  };
}

export default defineServer({
  onInterface: 'only',
  takesMac: true,
  params,
  events,
  stateless: true,
  listeners: [overFrames({ types: [ETHER_TYPES.ipv4, ETHER_TYPES.arp] }, station)],
  tryWith: (_address, { ip_addresses: [first = 'THIS_HOST'] }, { destination_ip = first.replace(/\/.*/, '') }) =>
    `ping -c1 ${shellWord(String(destination_ip))}  # on another host of the link`,
});
