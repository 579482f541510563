// What a client does once its tunnel is up.
import { randomInt } from 'node:crypto';
import { isIP } from 'node:net';
import { z } from 'zod';
import { asLine } from '../../base/text.ts';
import { ipField } from '../address-fields.ts';
import { bytesOf, describeBytes, incomingBytes, outgoingBytes, showBytes } from '../bytes.ts';
import { heard, type Link } from '../client.ts';
import { Expected } from '../packet-client.ts';
import { type Action, type ActionOf, action, hidden } from '../vocabulary.ts';
import { buildInner, type Datagram, type Echo, type Inner } from './packets.ts';
import { checkData, MAX_DATA_BYTES, spellIp } from './vocabulary.ts';

const PAUSE_MS = 200;
const MIN_HANDSHAKE_SECS = 3;

const destination_ip = ipField.optional().describe("Inside the tunnel. The default is the server's address there.");

export const tunnelSteps = {
  send_ping: action({
    about: 'Ping through the tunnel.',
    fields: {
      destination_ip,
      count: z.int().min(1).max(1000).optional(),
      size: hidden(z.int().min(0).max(MAX_DATA_BYTES).optional().describe('Of its data, in bytes. The default is 56.')),
    },
  }),
  send_udp: action({
    about: 'Send a UDP datagram through the tunnel, and wait for one in reply.',
    fields: { destination_ip, destination_port: z.int().min(1).max(65_535), ...outgoingBytes },
    check: checkData,
  }),
};

export const tunnelReplies = {
  tunnel_ping_reply: heard({
    about: 'A ping was answered.',
    fields: { destination_ip: z.string(), sequence: z.int(), time_ms: z.number() },
    example: { destination_ip: '10.8.0.1', sequence: 1, time_ms: 0.4 },
  }),
  tunnel_udp_reply: heard({
    about: 'A datagram was answered.',
    fields: { destination_ip: z.string(), destination_port: z.int(), ...incomingBytes },
    example: { destination_ip: '10.8.0.1', destination_port: 7, data: 'text', encoding: 'utf8', text: 'text' },
  }),
  tunnel_timeout: heard({
    about: 'A ping or a datagram got no reply.',
    fields: { destination_ip: z.string() },
    example: { destination_ip: '10.8.0.1' },
  }),
};

export const pingFourTimes = (): Action => ({ type: 'send_ping', count: 4 });

/** A handshake takes several round trips, and a lost packet is sent again only after seconds. */
export function handshakeSecs({ reply_timeout_secs }: { reply_timeout_secs: number }): number {
  return Math.max(MIN_HANDSHAKE_SECS, 3 * reply_timeout_secs);
}

/** Our side of a tunnel, which is filled in as the protocol learns it. */
export interface TunnelEnd {
  addresses: string[];
  gateway?: string;
  send(packet: Buffer): void;
}

/** A host with no system behind it: it pings, sends datagrams, and answers pings to its own addresses. */
export class InnerHost {
  #link: Link<typeof tunnelReplies>;
  #end: TunnelEnd;
  #expected: Expected<Inner>;
  #id = randomInt(0x10000);
  #sent = 0;

  constructor(link: Link<typeof tunnelReplies>, end: TunnelEnd) {
    this.#link = link;
    this.#end = end;
    this.#expected = new Expected(link);
  }

  hear(inner: Inner): void {
    const { source, destination } = inner;
    if (!this.#end.addresses.some((ours) => spellIp(ours) === destination)) return;
    if (inner.kind !== 'ping') this.#expected.offer(inner);
    else this.#end.send(buildInner({ ...inner, kind: 'pong', source: destination, destination: source }));
  }

  async perform(step: ActionOf<typeof tunnelSteps>): Promise<void> {
    const destination = spellIp(step.destination_ip ?? this.#end.gateway ?? '');
    if (!destination) throw new Error("it needs a destination_ip, since the server's inner address is not known");
    const source = this.#end.addresses.find((ours) => isIP(ours) === isIP(destination));
    if (!source) throw new Error(`the tunnel has no IPv${isIP(destination)} address to reach ${destination} from`);
    if (step.type === 'send_udp') {
      const ports = { from: randomInt(49_152, 65_536), to: step.destination_port };
      return this.#ask({ kind: 'udp', source, destination, ...ports, data: bytesOf(step) });
    }
    const data = Buffer.alloc(step.size ?? 56, 'abcdefghijklmnopqrstuvw');
    for (let left = step.count ?? 1; left > 0 && !this.#link.signal.aborted; left--) {
      await this.#ask({ kind: 'ping', source, destination, id: this.#id, sequence: ++this.#sent % 0x10000, data });
      if (left > 1) await this.#expected.next(() => false, { ms: PAUSE_MS });
    }
  }

  async #ask(sent: Echo | Datagram): Promise<void> {
    const link = this.#link;
    const { destination: destination_ip } = sent;
    const fits = (one: Inner): boolean =>
      one.source === destination_ip &&
      (sent.kind === 'udp'
        ? one.kind === 'udp' && one.from === sent.to && one.to === sent.from
        : one.kind === 'pong' && one.id === sent.id && one.sequence === sent.sequence);
    const [send, started] = [(): void => this.#end.send(buildInner(sent)), performance.now()];
    const reply = await this.#expected.next(fits, { ms: link.params.reply_timeout_secs * 1000, send });
    if (link.signal.aborted) return;
    if (reply?.kind === 'udp') {
      const fields = { destination_ip, destination_port: reply.from, ...describeBytes(reply.data) };
      return link.report('tunnel_udp_reply', fields, asLine(showBytes(reply.data)));
    }
    if (reply?.kind !== 'pong')
      return link.report('tunnel_timeout', { destination_ip }, `No reply from ${destination_ip}\n`);
    const [{ sequence }, time_ms] = [reply, Number((performance.now() - started).toFixed(2))];
    const printed = `Reply from ${destination_ip}: seq=${sequence} time=${time_ms} ms\n`;
    return link.report('tunnel_ping_reply', { destination_ip, sequence, time_ms }, printed);
  }
}
