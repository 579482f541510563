import { z } from 'zod';
import { after } from '../../../base/maybe-async.ts';
import { shellWord } from '../../../base/text.ts';
import { ipv4Field, macField, spellMac } from '../../../kit/address-fields.ts';
import { arpReply } from '../../../kit/arp.ts';
import { overFrames } from '../../../kit/over-link.ts';
import type { Peer } from '../../../kit/peer.ts';
import { defineServer, type ParamsOf } from '../../../kit/server.ts';
import { type ActionOf, action, hidden, notice, request } from '../../../kit/vocabulary.ts';
import { decode } from '../../../wire/layout.ts';
import { arp, ETHER_TYPES } from '../../../wire/packets.ts';
import { arpRequest } from './requests.ts';

const params = {
  ip_addresses: z
    .array(ipv4Field)
    .max(1024)
    .default([])
    .describe('Addresses that it answers for when no handler does.'),
};

const mac = macField.optional().describe("The default is the server's own.");
const pushes = {
  send_arp_announcement: action({ about: 'Tell the whole link where an address is.', fields: { ip: ipv4Field, mac } }),
};
const fields = { target_ip: z.string(), sender_ip: z.string(), sender_mac: z.string() };
const example = { target_ip: '192.0.2.77', sender_ip: '192.0.2.2', sender_mac: '02:00:00:00:00:02' };

const events = {
  arp_request_received: request({
    about: 'A peer asks who has target_ip.',
    fields: {
      ...fields,
      is_probe: hidden(z.boolean().describe('It has no address yet, and checks that this one is free.')),
    },
    example: { ...example, is_probe: false },
    answers: {
      send_arp_reply: action({ about: 'Say that the address is at this MAC address.', fields: { mac } }),
      ignore_arp: action({ about: 'Send nothing.', effect: 'silent' }),
    },
    one: true,
    keys: ['target_ip', 'sender_mac'],
    normalize: { sender_mac: spellMac },
  }),
  arp_announced: notice({
    about: 'A peer says that it has sender_ip, in an announcement or a reply.',
    fields,
    example,
    answers: pushes,
    normalize: { sender_mac: spellMac },
    unplanned: true,
  }),
};

export default defineServer({
  onInterface: 'only',
  takesMac: true,
  params,
  events,
  pushes,
  stateless: true,
  listeners: [
    overFrames(
      { types: [ETHER_TYPES.arp], isPromiscuous: true },
      (own: Peer<typeof events, ParamsOf<typeof params>>, socket) => {
        const announce = ({ ip, mac = socket.mac }: ActionOf<typeof pushes>): void =>
          socket.send(arpRequest(mac, ip, ip));
        own.onPush(announce);
        return {
          hear(peer, frame, send) {
            const packet = decode(arp, frame.payload);
            const { operation, targetIp, senderIp } = packet;
            const heard = { target_ip: targetIp, sender_ip: senderIp, sender_mac: packet.senderMac };
            if (operation === 'reply' || (operation === 'request' && senderIp === targetIp))
              return after(
                peer.ask('arp_announced', heard),
                (answer) => void (answer.ok && answer.actions.forEach(announce)),
              );
            if (operation !== 'request') return;
            const store = () => [
              { type: peer.params.ip_addresses.includes(targetIp) ? 'send_arp_reply' : 'ignore_arp' } as const,
            ];
            return after(
              peer.ask('arp_request_received', { ...heard, is_probe: senderIp === '0.0.0.0' }, { store }),
              (answer) => {
                const [reply] = answer.ok ? answer.actions : [];
                if (reply?.type === 'send_arp_reply') send(arpReply(packet, reply.mac ?? socket.mac));
              },
            );
          },
        };
      },
    ),
  ],
  tryWith: (_address, { ip_addresses: [first = 'ADDRESS'] }, { target_ip = first }) =>
    `arping -c1 ${shellWord(String(target_ip))}  # on another host of the link`,
});
