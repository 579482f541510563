import { PeerFault } from '../../../wire/fault.ts';
import { decode, type ValueOf } from '../../../wire/layout.ts';
import { firstOf } from '../../../wire/tagged.ts';
import { byName, codeOf, type Named, type Options } from './options.ts';
import { bootp, NO_ADDRESS, optionParts } from './packets.ts';

/** Relays may drop what is shorter (RFC 1542, 2.1). */
const MIN_BYTES = 300;
const FIXED_BYTES = 241;
const MAX_PART_BYTES = 255;
const MAX_OPTION_BYTES = 4096;
const RELAY = codeOf('relay_information');

type Header = Omit<ValueOf<typeof bootp>, 'options'>;

export interface Message extends Header {
  options: Options;
  named: Named;
  type: string;
}

export function readMessage(data: Buffer): Message {
  const header = decode(bootp, data);
  const parts = decode(optionParts, header.options);
  const overload = firstOf(parts, 'overload');
  if (overload?.file) parts.push(...decode(optionParts, header.file));
  if (overload?.sname) parts.push(...decode(optionParts, header.sname));
  const options: Options = new Map();
  let total = 0;
  for (const { type, value } of parts) {
    if (typeof type !== 'number') continue;
    total += value.length + 2;
    if (total > MAX_OPTION_BYTES) throw new PeerFault(`a message has over ${MAX_OPTION_BYTES} bytes of options`);
    options.set(type, Buffer.concat([options.get(type) ?? Buffer.alloc(0), value]));
  }
  const named = byName(options);
  if (typeof named.message_type !== 'string') throw new PeerFault('a message has no known DHCP message type');
  const file = overload?.file ? Buffer.alloc(header.file.length) : header.file;
  return { ...header, file, options, named, type: named.message_type };
}

function partsOf(code: number, value: Buffer): { type: number; value: Buffer }[] {
  return Array.from({ length: Math.ceil(value.length / MAX_PART_BYTES) || 1 }, (_, index) => ({
    type: code,
    value: value.subarray(index * MAX_PART_BYTES, (index + 1) * MAX_PART_BYTES),
  }));
}

/** Takes out of `options` those that do not fit a message of `maxBytes`, and gives their codes. Relays strip their own. */
export function trim(options: Options, maxBytes: number): number[] {
  let room = maxBytes - FIXED_BYTES;
  return [...options].flatMap(([code, value]) => {
    const size = code === RELAY ? 0 : value.length + 2 * partsOf(code, value).length;
    if (size > room) return options.delete(code) ? code : [];
    room -= size;
    return [];
  });
}

export function writeMessage(
  header: Pick<Header, 'op' | 'xid' | 'chaddr'> & Partial<Header>,
  options: Options,
): Buffer {
  const ordered = [...options].sort(([a], [b]) => Number(a === RELAY) - Number(b === RELAY));
  const message = bootp.build({
    hops: 0,
    secs: 0,
    flags: { broadcast: 0, spare: 0 },
    ciaddr: NO_ADDRESS,
    yiaddr: NO_ADDRESS,
    siaddr: NO_ADDRESS,
    giaddr: NO_ADDRESS,
    sname: Buffer.alloc(64),
    file: Buffer.alloc(128),
    ...header,
    options: optionParts.build(ordered.flatMap(([code, value]) => partsOf(code, value))),
  });
  return Buffer.concat([message], Math.max(message.length, MIN_BYTES));
}
