import type Protocol from 'ssh2/lib/protocol/Protocol.js';

const MAX_HELD_BYTES = 16 * 1024;

/** ssh2 loses a version line that arrives in more than two pieces, so input is held back until it fits `whole`. */
export function gatherVersion(wire: Protocol, whole: RegExp): void {
  const { parse } = wire;
  let held = Buffer.alloc(0);
  wire.parse = (chunk) => {
    held = Buffer.concat([held, chunk]);
    if (held.length < MAX_HELD_BYTES && !whole.test(held.toString('latin1'))) return;
    wire.parse = parse;
    wire.parse(held, 0, held.length);
  };
}
