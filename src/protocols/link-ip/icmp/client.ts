import { randomInt } from 'node:crypto';
import { z } from 'zod';
import { ipv4Field } from '../../../kit/address-fields.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { attached } from '../../../kit/link-client.ts';
import { Expected, listenerFor } from '../../../kit/packet-client.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { openIp } from '../../../transport/raw.ts';
import { resolveHost } from '../../../transport/udp.ts';
import { isWithin } from '../../../wire/addresses.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { ICMP, type IpPacket, icmp, UNREACHABLE } from '../../../wire/packets.ts';
import { MAX_DATA_BYTES, ttlField } from './vocabulary.ts';

const PAUSE_MS = 200;

type Heard = IpPacket & { message: ValueOf<typeof icmp> };

/** Whether it answers this ping. An error quotes the ping's IP header and its first eight bytes. */
function answers({ message, source }: Heard, ping: Buffer, destination: string): boolean {
  const { type, id, sequence, data } = message;
  if (type === 'echo_reply')
    return source === destination && id === ping.readUInt16BE(4) && sequence === ping.readUInt16BE(6);
  const at = ((data[0] ?? 0) & 0xf) * 4;
  return (type === 'unreachable' || type === 'time_exceeded') && data.subarray(at, at + 8).equals(ping.subarray(0, 8));
}

function problemIn({ type, code }: Heard['message']): string {
  if (type === 'time_exceeded') return type;
  return Object.entries(UNREACHABLE).find(([, known]) => known === code)?.[0] ?? `code ${code}`;
}

const about = { destination_ip: z.string(), sequence: z.int() };
const example = { destination_ip: '192.0.2.77', sequence: 1 };

export default defineClient({
  onInterface: 'only',
  replySecs: 2,
  events: {
    icmp_connected: attached,
    icmp_echo_reply: heard({
      about: 'A ping was answered.',
      fields: { ...about, ttl: z.int(), size: z.int(), time_ms: z.number() },
      example: { ...example, ttl: 64, size: 56, time_ms: 0.4 },
    }),
    icmp_error_received: heard({
      about: 'A router says that a ping did not get there.',
      fields: { ...about, source_ip: z.string(), reason: z.string() },
      example: { ...example, source_ip: '192.0.2.1', reason: 'host' },
    }),
    icmp_timeout: heard({ about: 'A ping was lost.', fields: about, example }),
  },
  actions: {
    send_icmp_echo_request: action({
      about: 'Ping a host.',
      fields: {
        destination_ip: ipv4Field.optional().describe("The default is the client's own host."),
        count: z.int().min(1).max(1000).optional(),
        size: hidden(
          z.int().min(0).max(MAX_DATA_BYTES).optional().describe('Of its data, in bytes. The default is 56.'),
        ),
        ttl: hidden(ttlField),
      },
    }),
  },
  obviousStep: ({ host }) => (host ? { type: 'send_icmp_echo_request', count: 4 } : undefined),
  async connect(link) {
    const expected = new Expected<Heard>(link);
    const given = link.target.host && (await resolveHost(link.target.host));
    if (given.includes(':')) throw new Error('this client has only IPv4');
    const listener = listenerFor(link, (packet: IpPacket) =>
      expected.offer({ ...packet, message: decode(icmp, packet.payload) }),
    );
    const socket = await openIp(link.target, { protocol: ICMP }, listener);
    const id = randomInt(0x10000);
    let sent = 0;

    async function ping(destination_ip: string, size: number, ttl: number | undefined): Promise<void> {
      const sequence = ++sent % 0x10000;
      const data = Buffer.alloc(size, 'abcdefghijklmnopqrstuvw');
      const payload = icmp.build({ type: 'echo_request', code: 0, id, sequence, data });
      const [send, started] = [
        (): void => socket.send({ destination: destination_ip, payload, ttl }),
        performance.now(),
      ];
      const ms = link.params.reply_timeout_secs * 1000;
      const reply = await expected.next((one) => answers(one, payload, destination_ip), { ms, send });
      const ours = { destination_ip, sequence };
      if (!reply) return link.report('icmp_timeout', ours, `No reply from ${destination_ip}: seq=${sequence}\n`);
      const { message, source } = reply;
      if (message.type === 'echo_reply') {
        const time_ms = Number((performance.now() - started).toFixed(2));
        const printed = `Reply from ${source}: seq=${sequence} ttl=${reply.ttl} time=${time_ms} ms\n`;
        return link.report('icmp_echo_reply', { ...ours, ttl: reply.ttl, size: message.data.length, time_ms }, printed);
      }
      const reason = problemIn(message);
      const printed = `From ${source}: seq=${sequence} ${message.type === 'unreachable' ? `unreachable (${reason})` : 'time exceeded'}\n`;
      return link.report('icmp_error_received', { ...ours, source_ip: source, reason }, printed);
    }

    void link.report('icmp_connected', { interface: socket.interface.name });
    return {
      async perform({ destination_ip: to = given, count = 1, size = 56, ttl }) {
        if (!to) throw new Error('it needs a destination_ip, since the client was given no host');
        const isGiven = given ? to === given : isWithin(to, socket.interface.ipv4);
        if (!isGiven && !link.mayReach({ host: to, port: 0 })) throw new Error(`${to} is not in allow_targets`);
        for (let left = count; left > 0 && !link.signal.aborted; left--) {
          await ping(to, size, ttl);
          if (left > 1) await expected.next(() => false, { ms: PAUSE_MS });
        }
      },
      close: socket.stop,
    };
  },
});
