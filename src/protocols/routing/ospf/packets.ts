// RFC 2328 appendix A.
import { ipv4 } from '../../../wire/addresses.ts';
import {
  bits,
  checksum,
  constant,
  flags,
  int,
  type Layout,
  list,
  mapped,
  named,
  reserved,
  rest,
  struct,
  u8,
  u16,
  u24,
  u32,
  type ValueOf,
  wholeLength,
} from '../../../wire/layout.ts';
import { internetSum } from '../../../wire/packets.ts';

export const [ALL_ROUTERS, DESIGNATED_ROUTERS, NOBODY] = ['224.0.0.5', '224.0.0.6', '0.0.0.0'];
export const [HEADER_BYTES, LSA_HEADER_BYTES, AUTHENTICATION_AT] = [24, 20, 14];
/** The option of a router that takes external routes, as all do outside stub areas. */
export const EXTERNAL_ROUTING = 2;
export const TYPES = { hello: 1, description: 2, request: 3, update: 4, acknowledgement: 5 };
export const LSA_TYPES = { router: 1, network: 2, summary: 3, boundary: 4, external: 5 };

export const packet = struct({
  version: constant(u8, 2, 'OSPF version'),
  type: named(u8, TYPES),
  length: wholeLength(u16),
  routerId: ipv4,
  area: ipv4,
  // The sum leaves out the eight bytes of authentication.
  sum: checksum((bytes) => internetSum(Buffer.concat([bytes.subarray(0, 16), bytes.subarray(HEADER_BYTES)]))),
  authenticationType: constant(u16, 0, 'kind of authentication'),
  authentication: reserved(8),
  body: rest,
});

export const hello = struct({
  mask: ipv4,
  helloSecs: u16,
  options: u8,
  priority: u8,
  deadSecs: u32,
  designated: ipv4,
  backup: ipv4,
  neighbors: list(ipv4),
});
export type Hello = ValueOf<typeof hello>;

const identity = { type: named(u8, LSA_TYPES), id: ipv4, router: ipv4 };
const instance = { age: u16, options: u8, ...identity, sequence: int(4), sum: u16 };

export const lsaHeaders = list(struct({ ...instance, length: u16 }));
export type LsaHeader = ValueOf<typeof lsaHeaders>[number];
export const lsa = struct({ ...instance, length: wholeLength(u16), body: rest });

export const description = struct({
  mtu: u16,
  options: u8,
  flags: flags(u8, { first: 4, more: 2, master: 1 }),
  sequence: u32,
  headers: lsaHeaders,
});
export type Description = ValueOf<typeof description>;

export const requests = list(struct({ ...identity, type: named(u32, LSA_TYPES) }));

/** An LSA is passed on as it came, so it stays bytes. */
const wholeLsa: Layout<Buffer> = {
  read(reader) {
    const start = reader.ahead();
    lsa.read(reader);
    return Buffer.from(start.subarray(0, start.length - reader.remaining));
  },
  build: (bytes) => bytes,
  sample: (draw) => lsa.build(lsa.sample(draw)),
};
export const update = list(wholeLsa, u32);

/** Metrics for other types of service are obsolete, and are skipped. */
const linkMetric: Layout<number> = {
  ...mapped(
    struct({ others: reserved(1), metric: u16 }),
    ({ metric }) => metric,
    (metric) => ({ metric }),
  ),
  read(reader) {
    const [others, metric] = [reader.u8(), reader.u16()];
    reader.bytes(others * 4);
    return metric;
  },
};

export const routerLsa = struct({
  roles: flags(u8, { boundary: 2, border: 1 }),
  spare: reserved(1),
  links: list(
    struct({
      id: ipv4,
      data: ipv4,
      kind: named(u8, { router: 1, transit: 2, stub: 3, virtual: 4 }),
      metric: linkMetric,
    }),
    u16,
  ),
});
export type RouterLink = ValueOf<typeof routerLsa>['links'][number];

export const networkLsa = struct({ mask: ipv4, routers: list(ipv4) });
export const summaryLsa = struct({ mask: ipv4, spare: reserved(1), metric: u24 });
export const externalLsa = struct({
  mask: ipv4,
  cost: bits({ isType2: 1, service: 7, metric: 24 }),
  forwarding: ipv4,
  tag: u32,
});
