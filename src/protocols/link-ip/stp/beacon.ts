import { z } from 'zod';
import { macField } from '../../../kit/address-fields.ts';
import { defineBeacon, type Voice } from '../../../kit/beacon/beacon.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden, Invalid } from '../../../kit/vocabulary.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode } from '../../../wire/layout.ts';
import { bpdu, LLC } from './packets.ts';

/** The worst that a real bridge can have, so that a server which is told nothing does not become the root. */
const LAST_PRIORITY = 61_440;
const FIRST_PORT = 0x8001;

const priority = z.int().min(0).max(65_535).optional();
const fields = {
  priority: priority.describe('The lowest becomes the root, so 0 claims it. The default is 61440.'),
  rapid: z.boolean().optional().describe('Send RSTP.'),
  root_mac: hidden(macField.optional().describe('To speak of another bridge as the root.')),
  root_priority: hidden(priority),
  root_cost: hidden(z.int().min(0).max(0xffffffff).optional()),
  topology_change: hidden(z.boolean().optional()),
  max_age_secs: hidden(z.int().min(6).max(40).optional().describe('The default is 20.')),
  forward_delay_secs: hidden(z.int().min(2).max(30).optional().describe('The default is 15.')),
};
type Said = ParamsOf<typeof fields>;

/** As bridges show them. They sort as they rank, the best first. */
function idText({ priority, mac }: { priority: number; mac: string }): string {
  return `${priority.toString(16).padStart(4, '0')}.${mac.replaceAll(':', '')}`;
}

function standing(
  said: Said,
  { socket }: Voice,
): Record<'root' | 'bridge', { priority: number; mac: string }> & { cost: number } {
  const bridge = { priority: said.priority ?? LAST_PRIORITY, mac: socket.mac };
  const root = said.root_mac ? { priority: said.root_priority ?? 0, mac: said.root_mac } : bridge;
  return { root, bridge, cost: said.root_cost ?? 0 };
}

function build(said: Said, voice: Voice, more: 'changeAck'[] = []): Buffer {
  const { rapid, topology_change, max_age_secs = 20, forward_delay_secs = 15 } = said;
  const value = {
    ...standing(said, voice),
    flags: [
      ...more,
      ...(topology_change ? (['change'] as const) : []),
      ...(rapid ? (['designated', 'learning', 'forwarding'] as const) : []),
    ],
    port: FIRST_PORT,
    age: said.root_mac ? 1 : 0,
    maxAge: max_age_secs,
    hello: voice.intervalSecs,
    forwardDelay: forward_delay_secs,
  };
  return bpdu.build({ version: rapid ? 2 : 0, message: { type: rapid ? 'rapid' : 'configuration', value } });
}

export const stp = defineBeacon({
  name: 'stp',
  group: '01:80:c2:00:00:00',
  frameType: 'llc',
  header: LLC,
  intervalSecs: { usual: 2, most: 10 },
  advertisement: {
    about: 'Be a bridge with this priority.',
    fields,
    check({ root_mac, root_priority, root_cost }) {
      if (!root_mac && (root_priority ?? root_cost) !== undefined)
        throw new Invalid(['root_mac'], 'is required with root_priority or root_cost');
    },
  },
  neighbor: {
    fields: {
      source_mac: z.string(),
      bridge_id: z.string().describe('Its priority and its MAC address, in hex.'),
      root_id: z.string(),
      root_cost: z.int(),
      port: z.int(),
      rapid: z.boolean(),
      topology_change: z.boolean(),
    },
    example: {
      source_mac: '02:00:00:00:00:02',
      bridge_id: '8000.020000000002',
      root_id: '8000.020000000002',
      root_cost: 0,
      port: FIRST_PORT,
      rapid: false,
      topology_change: false,
    },
    show: ({ bridge_id, root_id, root_cost }) =>
      `bridge ${bridge_id} ${root_id === bridge_id ? 'is the root' : `reaches the root ${root_id} at cost ${root_cost}`}`,
  },
  build,
  read({ source, payload }) {
    const { message } = decode(bpdu, payload);
    if (message.type === 'change') return undefined;
    if (typeof message.type === 'number') throw new PeerFault(`a BPDU has the unknown type ${message.type}`);
    const { bridge, root, cost, port, flags, age, maxAge } = message.value;
    const neighbor = {
      source_mac: source,
      bridge_id: idText(bridge),
      root_id: idText(root),
      root_cost: cost,
      port,
      rapid: message.type === 'rapid',
      topology_change: flags.includes('change'),
    };
    return { key: `${bridge.mac} ${port}`, holdSecs: maxAge - age, neighbor };
  },
  // A bridge repeats its notice of a change until that is acknowledged, in the old format.
  reply: ({ payload }, said, voice) =>
    decode(bpdu, payload).message.type === 'change'
      ? build({ ...said, rapid: false }, voice, ['changeAck'])
      : undefined,
  // On each link only the bridge with the best way to the root speaks.
  yieldsTo({ root_id, root_cost, bridge_id }, said, voice) {
    const { root, cost, bridge } = standing(said, voice);
    if (root_id !== idText(root)) return root_id < idText(root);
    return root_cost === cost ? bridge_id < idText(bridge) : root_cost < cost;
  },
  tryWith: 'cat /sys/class/net/br0/bridge/root_id',
});
