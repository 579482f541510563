// RFC 2453 section 4.
import { ipv4 } from '../../../wire/addresses.ts';
import { list, named, reserved, struct, u8, u16, u32, type ValueOf } from '../../../wire/layout.ts';

export const FAMILIES = { all: 0, ipv4: 2, authentication: 0xffff };
export const [MAX_ENTRIES, INFINITY] = [25, 16];

const entry = struct({ family: u16, tag: u16, address: ipv4, mask: ipv4, nextHop: ipv4, metric: u32 });
export type Entry = ValueOf<typeof entry>;

export const message = struct({
  command: named(u8, { request: 1, response: 2 }),
  version: u8,
  spare: reserved(2),
  entries: list(entry),
});
