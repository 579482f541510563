import { z } from 'zod';
import { ipField } from '../../../kit/address-fields.ts';
import { defineBeacon, type Voice } from '../../../kit/beacon/beacon.ts';
import { advertisedText, vlanField } from '../../../kit/beacon/texts.ts';
import { describeBytes } from '../../../kit/bytes.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { ipBytes, ipText, mac, normalMac } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, u16, type ValueOf } from '../../../wire/layout.ts';
import { ETHER_TYPES } from '../../../wire/packets.ts';
import { firstOf, present, valuesOf } from '../../../wire/tagged.ts';
import { CAPABILITIES, lldpdu } from './packets.ts';

type Tlv = ValueOf<typeof lldpdu>[number];

const HOLD_INTERVALS = 4;
const SUBTYPES = { chassis: { mac: 4, address: 5, name: 7 }, port: { mac: 3, address: 4, name: 5 } };
const IP_FAMILIES: Record<number, number> = { 4: 1, 16: 2 };
const BY_IF_INDEX = 2;
/** IEEE 802.1's OUI, and its subtype for a port's VLAN. */
const PORT_VLAN = Buffer.from('0080c201', 'hex');

const capabilities = z.array(z.enum(Object.keys(CAPABILITIES) as (keyof typeof CAPABILITIES)[])).max(8);
const fields = {
  system_name: advertisedText(),
  system_description: advertisedText(),
  port_id: advertisedText().describe("The default is the interface's name."),
  management_address: ipField.optional(),
  capabilities: capabilities.optional(),
  vlan: vlanField,
  port_description: hidden(advertisedText()),
  chassis_id: hidden(advertisedText().describe("The default is the server's MAC address.")),
};

function idOf(kind: keyof typeof SUBTYPES, text: string): Tlv {
  const address = normalMac(text);
  const subtype = SUBTYPES[kind][address ? 'mac' : 'name'];
  return { type: kind, value: { subtype, id: address ? mac.build(address) : Buffer.from(text) } };
}

function addressIn(family: number | undefined, bytes: Buffer): string | undefined {
  return family !== undefined && IP_FAMILIES[bytes.length] === family ? ipText(bytes) : undefined;
}

function showId(kind: keyof typeof SUBTYPES, { subtype, id }: { subtype: number; id: Buffer }): string {
  if (subtype === SUBTYPES[kind].mac && id.length === 6) return decode(mac, id);
  return (subtype === SUBTYPES[kind].address && addressIn(id[0], id.subarray(1))) || describeBytes(id).data;
}

function mandatory(said: ParamsOf<typeof fields>, { socket }: Voice, ttl: number): Tlv[] {
  const { chassis_id = socket.mac, port_id = socket.interface.name } = said;
  return [idOf('chassis', chassis_id), idOf('port', port_id), { type: 'ttl', value: ttl }];
}

export const lldp = defineBeacon({
  name: 'lldp',
  group: '01:80:c2:00:00:0e',
  frameType: ETHER_TYPES.lldp,
  intervalSecs: { usual: 30, most: 3600 },
  advertisement: { about: 'Say who we are, now and at each interval.', fields },
  neighbor: {
    fields: {
      system_name: z.string().optional(),
      chassis_id: z.string(),
      port_id: z.string(),
      source_mac: z.string(),
      system_description: z.string().optional(),
      port_description: z.string().optional(),
      management_addresses: z.array(z.string()),
      capabilities,
      vlan: z.int().optional(),
    },
    example: {
      source_mac: '02:00:00:00:00:02',
      chassis_id: '02:00:00:00:00:02',
      port_id: 'eth0',
      system_name: 'name',
      management_addresses: ['192.0.2.2'],
      capabilities: ['bridge'],
    },
    show: ({ system_name, chassis_id, port_id, management_addresses, system_description }) =>
      [system_name ?? chassis_id, `port ${port_id}`, ...management_addresses, system_description ?? []]
        .flat()
        .join(', '),
  },
  build(said, voice) {
    const { capabilities: enabled, management_address, vlan } = said;
    const bytes = management_address === undefined ? undefined : ipBytes(management_address);
    return lldpdu.build([
      ...mandatory(said, voice, voice.intervalSecs * HOLD_INTERVALS),
      ...present<Tlv>(
        { type: 'portDescription', value: said.port_description },
        { type: 'systemName', value: said.system_name },
        { type: 'systemDescription', value: said.system_description },
        { type: 'capabilities', value: enabled && { possible: enabled, enabled } },
        {
          type: 'management',
          value: bytes && {
            address: { family: Number(IP_FAMILIES[bytes.length]), bytes },
            numbering: BY_IF_INDEX,
            interface: voice.socket.interface.index,
            oid: [],
          },
        },
        { type: 'organization', value: vlan === undefined ? undefined : { kind: PORT_VLAN, data: u16.build(vlan) } },
      ),
    ]);
  },
  farewell: (said, voice) => lldpdu.build(mandatory(said, voice, 0)),
  read({ source, payload }) {
    const items = decode(lldpdu, payload);
    const [chassis, port, ttl] = items;
    if (chassis?.type !== 'chassis' || port?.type !== 'port' || ttl?.type !== 'ttl')
      throw new PeerFault('an LLDP frame does not start with its chassis, port and time to live');
    const ids = { chassis_id: showId('chassis', chassis.value), port_id: showId('port', port.value) };
    const vlan = valuesOf(items, 'organization').find(({ kind }) => kind.equals(PORT_VLAN));
    const neighbor = {
      source_mac: source,
      ...ids,
      system_name: firstOf(items, 'systemName'),
      system_description: firstOf(items, 'systemDescription'),
      port_description: firstOf(items, 'portDescription'),
      management_addresses: valuesOf(items, 'management').flatMap(
        ({ address }) => addressIn(address.family, address.bytes) ?? [],
      ),
      capabilities: firstOf(items, 'capabilities')?.enabled ?? [],
      vlan: vlan && decode(u16, vlan.data),
    };
    return { key: JSON.stringify(ids), holdSecs: ttl.value, neighbor };
  },
  tryWith: 'lldpcli show neighbors',
});
