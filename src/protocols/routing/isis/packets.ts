// ISO 10589 section 9, with IP (RFC 1195), wide metrics (5305), hostnames (5301) and the three-way handshake (5303).
import { ipv4Prefix, readPrefix } from '../../../kit/routing/packets.ts';
import { ipv4, mac } from '../../../wire/addresses.ts';
import { PeerFault } from '../../../wire/fault.ts';
import {
  bits,
  bytes,
  constant,
  type Layout,
  list,
  mapped,
  named,
  reserved,
  rest,
  sized,
  struct,
  text,
  trailing,
  u8,
  u16,
  u24,
  u32,
  type ValueOf,
  wholeLength,
} from '../../../wire/layout.ts';
import { tlvs } from '../../../wire/tagged.ts';

export const LLC = Buffer.of(0xfe, 0xfe, 3);
export const [DISCRIMINATOR, TYPE_AT, IPV4] = [0x83, 4, 0xcc];
export const [LSP_HEADER_BYTES, SNP_HEADER_BYTES, ENTRY_BYTES, MAX_TLV_BYTES] = [27, 33, 16, 255];
export const ALL_SYSTEMS = '09:00:2b:00:00:05';
export const POINT_TO_POINT_HELLO = 17;
/** Each level's multicast address and types of PDU. */
export const LEVELS = {
  1: { group: '01:80:c2:00:00:14', hello: 15, lsp: 18, csnp: 24, psnp: 26 },
  2: { group: '01:80:c2:00:00:15', hello: 16, lsp: 20, csnp: 25, psnp: 27 },
};

/** Ids are kept as hexadecimal, which sorts as they do. */
function hex(length?: number): Layout<string> {
  return mapped(
    bytes(length),
    (id) => id.toString('hex'),
    (id) => Buffer.from(id, 'hex'),
  );
}

const [systemId, nodeId, lspId] = [hex(6), hex(7), hex(8)];

const summary = { lifetime: u16, id: lspId, sequence: u32, sum: u16 };
const entry = struct(summary);
export type Entry = ValueOf<typeof entry>;

const HAS_SUB_TLVS = 0x40;
const plainReach = struct({ metric: u32, prefix: ipv4Prefix });
/** The byte of the prefix's length has two flags as well. */
export const wideReach: typeof plainReach = {
  ...plainReach,
  read(reader) {
    const [metric, control] = [u32.read(reader), reader.u8()];
    const prefix = readPrefix(reader, control & 0x3f, 4);
    if (control & HAS_SUB_TLVS) reader.bytes(reader.u8());
    return { metric, prefix };
  },
};

const narrowMetric = { cost: bits({ flags: 2, metric: 6 }), otherMetrics: reserved(3) };
const narrowReach = list(struct({ ...narrowMetric, address: ipv4, mask: ipv4 }));

export const fields = tlvs(
  { type: 8, length: 8 },
  {
    areas: [1, list(sized(u8, hex()))],
    narrowNeighbors: [2, struct({ isVirtual: u8, links: list(struct({ ...narrowMetric, id: nodeId })) })],
    heard: [6, list(mac)],
    padding: [8, rest],
    entries: [9, list(entry)],
    authentication: [10, rest],
    neighbors: [22, list(struct({ id: nodeId, metric: u24, more: sized(u8, rest) }))],
    narrowInternal: [128, narrowReach],
    protocols: [129, list(u8)],
    narrowExternal: [130, narrowReach],
    addresses: [132, list(ipv4)],
    prefixes: [135, list(wideReach)],
    hostname: [137, text()],
    handshake: [
      240,
      struct({
        state: named(u8, { up: 0, initializing: 1, down: 2 }),
        own: trailing(struct({ circuit: u32, other: trailing(struct({ systemId, circuit: trailing(u32) })) })),
      }),
    ],
  },
);
export type Field = ValueOf<typeof fields>[number];

/** Zero stands for the usual value. */
function usual(value: number, name: string): Layout<undefined> {
  return {
    ...reserved(1),
    read(reader) {
      if (![0, value].includes(reader.u8())) throw new PeerFault(`a packet has the wrong ${name}`);
    },
  };
}

function start(headerBytes: number): { [name: string]: Layout<undefined> } {
  return {
    start: constant(bytes(3), Buffer.of(DISCRIMINATOR, headerBytes, 1), 'IS-IS header'),
    idLength: usual(6, 'length of ids'),
  };
}

const typed = {
  type: u8,
  version: constant(u8, 1, 'IS-IS version'),
  spare: reserved(1),
  areas: usual(3, 'limit on areas'),
};
const length = wholeLength(u16);
const greeting = { ...typed, levels: u8, source: systemId, holdSecs: u16, length };

export const lanHello = struct({ ...start(27), ...greeting, priority: u8, lan: nodeId, fields });
export const pointToPointHello = struct({ ...start(20), ...greeting, circuit: u8, fields });
/** Its fields are read apart, since those of a purge do not count. */
export const lsp = struct({ ...start(LSP_HEADER_BYTES), ...typed, length, ...summary, flags: u8, body: rest });
export const csnp = struct({
  ...start(SNP_HEADER_BYTES),
  ...typed,
  length,
  source: nodeId,
  first: lspId,
  last: lspId,
  fields,
});
export const psnp = struct({ ...start(17), ...typed, length, source: nodeId, fields });
