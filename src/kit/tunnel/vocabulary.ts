import { isIP } from 'node:net';
import { z } from 'zod';
import { ipBytes, ipText } from '../../wire/addresses.ts';
import { bytesOf, type Encoding, incomingBytes, outgoingBytes } from '../bytes.ts';
import { action, hidden, Invalid, notice, request } from '../vocabulary.ts';

/** With the inner and the outer headers, this still fits in a datagram. */
export const MAX_DATA_BYTES = 65_000;

export function checkData(action: { data: string; encoding?: Encoding }): void {
  if (bytesOf(action).length > MAX_DATA_BYTES) throw new Invalid(['data'], `is over ${MAX_DATA_BYTES} bytes`);
}

export function spellIp(text: string): string {
  return isIP(text) ? ipText(ipBytes(text)) : text;
}

const ends = {
  destination_ip: z.string(),
  source_ip: z.string(),
  peer: z.string().describe("Whose tunnel it is: a user's name or a public key."),
};
const example = { destination_ip: '10.8.0.1', source_ip: '10.8.0.2', peer: 'name' };
const normalize = { destination_ip: spellIp, source_ip: spellIp };
const drop_packet = action({ about: 'Send nothing, so that the packet is lost.', effect: 'silent' });

/** The events of every server that ends a tunnel. */
export const tunnelEvents = {
  tunnel_ping: request({
    about: 'A peer pings destination_ip through the tunnel.',
    fields: { ...ends, sequence: hidden(z.int()), size: hidden(z.int().describe('Of its data, in bytes.')) },
    example: { ...example, sequence: 1, size: 56 },
    answers: { send_ping_reply: action({ about: 'Answer the ping.' }), drop_packet },
    one: true,
    keys: ['destination_ip', 'source_ip'],
    normalize,
  }),
  tunnel_udp_received: request({
    about: 'A peer sends a UDP datagram through the tunnel.',
    fields: { ...ends, destination_port: z.int(), source_port: hidden(z.int()), ...incomingBytes },
    example: { ...example, destination_port: 7, source_port: 40_000, data: 'text', encoding: 'utf8', text: 'text' },
    answers: {
      send_udp_reply: action({ about: 'Answer with a datagram.', fields: outgoingBytes, check: checkData }),
      drop_packet,
    },
    one: true,
    keys: ['destination_port', 'text', 'destination_ip'],
    normalize,
  }),
  tunnel_packet_received: notice({
    about: 'Any other packet has come through the tunnel, such as TCP, a fragment or a multicast. It is dropped.',
    fields: { ...ends, protocol: z.string(), destination_port: z.int().optional(), size: z.int() },
    example: { ...example, protocol: 'tcp', destination_port: 80, size: 40 },
    answers: {},
    normalize,
    unplanned: true,
  }),
};
