// The options that have names (RFC 2132).
import type { Fields } from '../../../base/json.ts';
import { ipBytes, ipText, ipv4, parsePrefix } from '../../../wire/addresses.ts';
import { ByteReader } from '../../../wire/byte-reader.ts';
import { PeerFault } from '../../../wire/fault.ts';
import { decode, int, type Layout, list, mapped, rest, text, u8, u16, u32 } from '../../../wire/layout.ts';
import { messageType } from './packets.ts';

const MAX_NAME_LABELS = 127;
const POINTER = 0xc0;

export interface Route {
  destination: string;
  router: string;
}

const hex = mapped(
  rest,
  (value) => value.toString('hex'),
  (value) => Buffer.from(value, 'hex'),
);

function readName(all: Buffer, outer: ByteReader): string {
  const labels: string[] = [];
  for (let [reader, steps] = [outer, 0]; steps <= MAX_NAME_LABELS; steps++) {
    const length = reader.u8();
    if (length === 0) return labels.join('.');
    if (length >= POINTER) reader = new ByteReader(all.subarray((length - POINTER) * 256 + reader.u8()));
    else labels.push(reader.bytes(length).toString());
  }
  throw new PeerFault('a name in the search list has no end');
}

/** RFC 3397. */
const searchList = mapped(
  rest,
  (all) => {
    const names: string[] = [];
    for (const reader = new ByteReader(all); reader.remaining > 0; ) names.push(readName(all, reader));
    return names;
  },
  (names) =>
    Buffer.concat(
      names
        .flatMap((name) => [...name.split('.'), ''])
        .map((label) => Buffer.from([label.length, ...Buffer.from(label)])),
    ),
);

/** RFC 3442: a destination has only the bytes that its length covers. */
const route: Layout<Route> = {
  read(reader) {
    const length = reader.u8();
    if (length > 32) throw new PeerFault('a route has a prefix of over 32 bits');
    const network = ipText(Buffer.concat([reader.bytes(Math.ceil(length / 8))], 4));
    return { destination: `${network}/${length}`, router: ipv4.read(reader) };
  },
  build({ destination, router }) {
    const { address = '', length = 0 } = parsePrefix(destination) ?? {};
    return Buffer.concat([Buffer.of(length), ipBytes(address).subarray(0, Math.ceil(length / 8)), ipBytes(router)]);
  },
  sample: (draw) => ({ destination: `${ipv4.sample(draw)}/32`, router: ipv4.sample(draw) }),
};

/** In the order in which they are sent. A relay's information comes last (RFC 3046, 2.2). */
const NAMED = {
  message_type: [53, messageType],
  server_ip: [54, ipv4],
  client_id: [61, hex],
  requested_ip: [50, ipv4],
  lease_time: [51, u32],
  renewal_time: [58, u32],
  rebinding_time: [59, u32],
  subnet_mask: [1, ipv4],
  router: [3, ipv4],
  dns_servers: [6, list(ipv4)],
  domain_name: [15, text()],
  hostname: [12, text()],
  time_offset: [2, int(4)],
  mtu: [26, u16],
  broadcast_address: [28, ipv4],
  ntp_servers: [42, list(ipv4)],
  requested_options: [55, list(u8)],
  message: [56, text()],
  max_message_size: [57, u16],
  vendor_class: [60, text()],
  tftp_server: [66, text()],
  boot_file: [67, text()],
  domain_search: [119, searchList],
  routes: [121, list(route)],
  relay_information: [82, hex],
} as const;

export type Named = { [N in keyof typeof NAMED]?: ReturnType<(typeof NAMED)[N][1]['read']> };
export type Options = Map<number, Buffer>;

const TABLE = Object.entries(NAMED) as [name: keyof Named, [code: number, layout: Layout<unknown>]][];

export function codeOf(name: keyof Named): number {
  return NAMED[name][0];
}

/** An option that its sender got wrong is passed over, as real servers and clients do. */
export function byName(options: Options): Named {
  const named: Fields = {};
  for (const [name, [code, layout]] of TABLE) {
    const value = options.get(code);
    try {
      if (value) named[name] = decode(layout, value);
    } catch (error) {
      if (!(error instanceof PeerFault)) throw error;
    }
  }
  return named;
}

export function byCode(named: Named): Options {
  const given = TABLE.filter(([name]) => named[name] !== undefined);
  const built = given.map(([name, [code, layout]]) => [code, layout.build(named[name])] as const);
  return new Map(built.filter(([, value]) => value.length > 0));
}

export function inHex(options: Options): Record<string, string> {
  return Object.fromEntries([...options].map(([code, value]) => [code, value.toString('hex')]));
}
