import { z } from 'zod';
import { ipField } from '../../../kit/address-fields.ts';
import { defineBeacon, type Voice } from '../../../kit/beacon/beacon.ts';
import { advertisedText, vlanField } from '../../../kit/beacon/texts.ts';
import type { ParamsOf } from '../../../kit/server.ts';
import { hidden } from '../../../kit/vocabulary.ts';
import { ipBytes, ipText } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { firstOf, present } from '../../../wire/tagged.ts';
import { CAPABILITIES, cdpFrame, SNAP } from './packets.ts';

type Tlv = ValueOf<typeof cdpFrame>['message']['items'][number];

const HOLD_INTERVALS = 3;
/** By an address's length: IPv4 is named by its NLPID, and IPv6 by an 802.2 header. */
const PROTOCOLS: Record<number, { kind: number; protocol: Buffer }> = {
  4: { kind: 1, protocol: Buffer.of(0xcc) },
  16: { kind: 2, protocol: Buffer.from('aaaa0300000086dd', 'hex') },
};

const capabilities = z.array(z.enum(Object.keys(CAPABILITIES) as (keyof typeof CAPABILITIES)[])).max(8);
const fields = {
  device_id: advertisedText().describe("Its name. The default is the server's MAC address."),
  platform: advertisedText(),
  software_version: advertisedText(511),
  port_id: advertisedText(128).describe("The default is the interface's name."),
  management_address: ipField.optional(),
  capabilities: capabilities.optional(),
  vlan: vlanField.describe('The native VLAN.'),
  vtp_domain: hidden(advertisedText(32)),
  duplex: hidden(z.enum(['half', 'full']).optional()),
};

function build(said: ParamsOf<typeof fields>, { socket }: Voice, ttl: number): Buffer {
  const address = said.management_address === undefined ? undefined : ipBytes(said.management_address);
  const protocol = address && PROTOCOLS[address.length];
  const items = present<Tlv>(
    { type: 'device', value: said.device_id ?? socket.mac },
    { type: 'addresses', value: address && protocol && [{ ...protocol, address }] },
    { type: 'port', value: said.port_id ?? socket.interface.name },
    { type: 'capabilities', value: said.capabilities?.length ? said.capabilities : ['host'] },
    { type: 'software', value: said.software_version },
    { type: 'platform', value: said.platform ?? 'Generic' },
    { type: 'vtpDomain', value: said.vtp_domain },
    { type: 'vlan', value: said.vlan },
    { type: 'duplex', value: said.duplex },
  );
  return cdpFrame.build({ message: { version: 2, ttl, items } });
}

export const cdp = defineBeacon({
  name: 'cdp',
  group: '01:00:0c:cc:cc:cc',
  frameType: 'llc',
  header: SNAP,
  intervalSecs: { usual: 60, most: 85 },
  advertisement: { about: 'Say who we are, now and at each interval.', fields },
  neighbor: {
    fields: {
      source_mac: z.string(),
      device_id: z.string(),
      port_id: z.string(),
      platform: z.string().optional(),
      software_version: z.string().optional(),
      management_addresses: z.array(z.string()),
      capabilities,
      vlan: z.int().optional(),
      vtp_domain: z.string().optional(),
    },
    example: {
      source_mac: '02:00:00:00:00:02',
      device_id: 'name',
      port_id: 'eth0',
      management_addresses: ['192.0.2.2'],
      capabilities: ['switch'],
    },
    show: ({ device_id, port_id, management_addresses, platform }) =>
      [device_id, `port ${port_id}`, ...management_addresses, platform ?? []].flat().join(', '),
  },
  build: (said, voice) => build(said, voice, voice.intervalSecs * HOLD_INTERVALS),
  // lldpd drops a frame whose time to live is 0, as it does one with no platform or no capability.
  farewell: (said, voice) => build(said, voice, 1),
  read({ source, payload }) {
    const { ttl, items } = decode(cdpFrame, payload).message;
    const [device_id, port_id = ''] = [firstOf(items, 'device'), firstOf(items, 'port')];
    if (device_id === undefined) throw new PeerFault('a CDP frame names no device');
    const neighbor = {
      source_mac: source,
      device_id,
      port_id,
      platform: firstOf(items, 'platform'),
      software_version: firstOf(items, 'software'),
      management_addresses: (firstOf(items, 'addresses') ?? [])
        .filter(({ protocol, address }) => PROTOCOLS[address.length]?.protocol.equals(protocol))
        .map(({ address }) => ipText(address)),
      capabilities: firstOf(items, 'capabilities') ?? [],
      vlan: firstOf(items, 'vlan'),
      vtp_domain: firstOf(items, 'vtpDomain'),
    };
    return { key: JSON.stringify([device_id, port_id]), holdSecs: ttl, neighbor };
  },
  tryWith: 'lldpd -c && lldpcli watch',
});
