import { z } from 'zod';
import { ipv4Field, macField } from '../../../kit/address-fields.ts';
import { defineClient, heard } from '../../../kit/client.ts';
import { attached } from '../../../kit/link-client.ts';
import { Expected, listenerFor, unaskedReports } from '../../../kit/packet-client.ts';
import { action, hidden } from '../../../kit/vocabulary.ts';
import { openFrames } from '../../../transport/raw.ts';
import { decode } from '../../../wire/layout.ts';
import { type Arp, arp, ETHER_TYPES, type Frame } from '../../../wire/packets.ts';
import { arpRequest } from './requests.ts';

const RESEND_MS = 1000;

export default defineClient({
  onInterface: 'only',
  takesMac: true,
  replySecs: 3,
  hearsUnasked: true,
  events: {
    arp_connected: attached,
    arp_response_received: heard({
      about: 'A host says where an address is, in a reply or an announcement.',
      fields: { ip: z.string(), mac: z.string() },
      example: { ip: '192.0.2.77', mac: '02:00:00:00:00:77' },
    }),
    arp_timeout: heard({ about: 'Nobody has the address.', fields: { ip: z.string() }, example: { ip: '192.0.2.77' } }),
  },
  actions: {
    send_arp_request: action({
      about: 'Ask who has an address.',
      fields: {
        target_ip: ipv4Field,
        sender_ip: hidden(ipv4Field.optional().describe("The default is the interface's, or else 0.0.0.0.")),
        sender_mac: hidden(macField.optional()),
      },
    }),
  },
  obviousStep: ({ host }) => (host ? { type: 'send_arp_request', target_ip: host } : undefined),
  async connect(link) {
    const expected = new Expected<Arp>(link);
    const report = unaskedReports(link);
    const answer = ({ senderIp: ip, senderMac: mac }: Arp) =>
      ['arp_response_received', { ip, mac }, `${ip} is at ${mac}\n`] as const;
    const listener = listenerFor(link, (frame: Frame) => {
      const packet = decode(arp, frame.payload);
      const tells = packet.operation === 'reply' || packet.senderIp === packet.targetIp;
      if (tells && !expected.offer(packet) && !link.hasSteps) report(...answer(packet));
    });
    const socket = await openFrames(link.target, { types: [ETHER_TYPES.arp] }, listener);
    void link.report('arp_connected', { interface: socket.interface.name, mac_address: socket.mac });
    return {
      async perform({
        target_ip: ip,
        sender_ip = socket.interface.ipv4?.address ?? '0.0.0.0',
        sender_mac = socket.mac,
      }) {
        const send = (): void => socket.send(arpRequest(sender_mac, sender_ip, ip));
        const patience = { ms: link.params.reply_timeout_secs * 1000, send, resendMs: RESEND_MS };
        const reply = await expected.next(({ senderIp }) => senderIp === ip, patience);
        await (reply ? link.report(...answer(reply)) : link.report('arp_timeout', { ip }, `Nobody has ${ip}\n`));
      },
      close: socket.stop,
    };
  },
});
