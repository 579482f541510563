// RFC 4271, with capabilities (5492), other families (4760), 4-byte AS numbers (6793) and route refresh (2918, 7313).
import { ipv4 } from '../../../wire/addresses.ts';
import {
  bytes,
  type Layout,
  list,
  mapped,
  named,
  reserved,
  rest,
  sized,
  struct,
  u8,
  u16,
  u32,
  type ValueOf,
} from '../../../wire/layout.ts';
import { tlvs } from '../../../wire/tagged.ts';

export const MARKER = Buffer.alloc(16, 0xff);
export const [HEADER_BYTES, MAX_MESSAGE_BYTES] = [19, 4096];
export const TYPES = { open: 1, update: 2, notification: 3, keepalive: 4, refresh: 5 };
export const FLAGS = { optional: 0x80, transitive: 0x40, partial: 0x20, long: 0x10 };
/** It stands for an AS number that two bytes cannot hold. */
export const AS_TRANS = 23_456;
export const UNICAST = 1;

export const header = struct({ marker: bytes(16), length: u16, type: named(u8, TYPES) });

const afi = named(u16, { ipv4: 1, ipv6: 2 });
const nothing = struct({});

const capabilities = tlvs(
  { type: 8, length: 8 },
  {
    family: [1, struct({ afi, spare: reserved(1), safi: u8 })],
    refresh: [2, nothing],
    restart: [64, rest],
    as: [65, u32],
    enhancedRefresh: [70, nothing],
  },
);
export type Capability = ValueOf<typeof capabilities>[number];

export const open = struct({
  version: u8,
  as: u16,
  holdSecs: u16,
  routerId: ipv4,
  parameters: sized(u8, tlvs({ type: 8, length: 8 }, { capabilities: [2, capabilities] })),
});

export interface Attribute {
  flags: number;
  code: number;
  value: Buffer;
}

export const attribute: Layout<Attribute> = {
  read(reader) {
    const [flags, code] = [reader.u8(), reader.u8()];
    return { flags: flags & 0xe0, code, value: sized(flags & FLAGS.long ? u16 : u8, rest).read(reader) };
  },
  build({ flags, code, value }) {
    const isLong = value.length > 0xff;
    return Buffer.concat([
      Buffer.of(isLong ? flags | FLAGS.long : flags, code),
      sized(isLong ? u16 : u8, rest).build(value),
    ]);
  },
  sample: (draw) => ({ flags: draw(8) << 5, code: draw(256), value: Buffer.alloc(draw(300), 1) }),
};

/** Its prefixes are read apart, since a fault in them has a subcode of its own. */
export const update = struct({ withdrawn: sized(u16, rest), attributes: sized(u16, list(attribute)), prefixes: rest });

const segmentKind = named(u8, { set: 1, sequence: 2 });
export const narrowPath = list(struct({ kind: segmentKind, numbers: list(u16, u8) }));
export const widePath = list(struct({ kind: segmentKind, numbers: list(u32, u8) }));

function joined(part: Layout<number>, count: number): Layout<string> {
  const parts = struct(Object.fromEntries(Array.from({ length: count }, (_, at) => [at, part])));
  return mapped(
    parts,
    (value) => Object.values(value).join(':'),
    (text) => Object.fromEntries(text.split(':').map(Number).entries()),
  );
}

/** RFC 1997 and RFC 8092. */
export const communities = list(joined(u16, 2));
export const largeCommunities = list(joined(u32, 3));

export const reach = struct({ afi, safi: u8, nextHop: sized(u8, rest), spare: reserved(1), prefixes: rest });
export const unreach = struct({ afi, safi: u8, prefixes: rest });
export const notification = struct({ code: u8, subcode: u8, data: rest });
export const refresh = struct({ afi, step: named(u8, { request: 0, begin: 1, end: 2 }), safi: u8 });
