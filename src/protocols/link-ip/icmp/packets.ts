// RFC 792.
import { checksum, named, rest, struct, u8, u16 } from '../../../wire/layout.ts';
import { internetSum } from '../../../wire/packets.ts';

export const ICMP = 1;
export const UNREACHABLE = { network: 0, host: 1, protocol: 2, port: 3, too_big: 4, prohibited: 13 };

/** An error has no id, and has the next hop's MTU in place of a sequence number. Its data quotes the packet at fault. */
export const icmp = struct({
  type: named(u8, {
    echo_reply: 0,
    unreachable: 3,
    redirect: 5,
    echo_request: 8,
    time_exceeded: 11,
    parameter_problem: 12,
  }),
  code: u8,
  sum: checksum(internetSum),
  id: u16,
  sequence: u16,
  data: rest,
});
