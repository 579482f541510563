import { expect, test } from 'vitest';
import {
  ipBytes,
  ipText,
  isWithin,
  lengthOfMask,
  maskOf,
  networkText,
  normalMac,
  parsePrefix,
} from '../../src/wire/addresses.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import {
  bits,
  checksum,
  decode,
  int,
  list,
  rest,
  sized,
  struct,
  text,
  u8,
  u16,
  u32,
  wholeLength,
} from '../../src/wire/layout.ts';
import { internetSum, ipv4Packet } from '../../src/wire/packets.ts';
import { tlvs, variant } from '../../src/wire/tagged.ts';

const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');

test('a struct fills in its own length and checksum, checks both, and reads no further', () => {
  const layout = struct({ kind: u16, length: wholeLength(u16), sum: checksum(internetSum), body: rest });
  const value = { kind: 1, body: hex('0002') };
  expect(layout.build(value)).toEqual(hex('0001 0008 fff4 0002'));
  expect(decode(layout, hex('0001 0008 fff4 0002 eeee'))).toEqual(value);
  for (const bad of ['0001 0008 fff5 0002', '0001 0009 fff3 0002', '0001 0003 fff4 0002'])
    expect(() => decode(layout, hex(bad))).toThrow(PeerFault);
});

test('an IPv4 header is read as RFC 791 has it', () => {
  const bytes = hex('4500 0016 1c46 2001 4006 d209 ac10 0a63 ac10 0a0c abcd');
  bytes.writeUInt16BE(internetSum(Buffer.from(bytes).fill(0, 10, 12).subarray(0, 20)), 10);
  const packet = { source: '172.16.10.99', destination: '172.16.10.12', protocol: 6, ttl: 64, id: 0x1c46 };
  const whole = { ...packet, fragment: { offset: 8, hasMore: true }, payload: hex('abcd') };
  expect(decode(ipv4Packet, Buffer.concat([bytes, Buffer.alloc(9)]))).toEqual(whole);
  expect(ipv4Packet.build(whole)).toEqual(bytes);
});

test('a type that is unknown survives as its bytes, and pads and the end are skipped', () => {
  const options = tlvs({ type: 8, length: 8, pad: 0, end: hex('ff') }, { name: [12, text()] });
  const items = [
    { type: 'name', value: 'a' },
    { type: 99, value: hex('0102') },
  ];
  expect(decode(options, hex('00 0c0161 0000 63020102 ff 1234'))).toEqual(items);
  expect(options.build(items)).toEqual(hex('0c0161 63020102 ff'));
  expect(decode(variant(u8, { one: [1, u8] }), hex('020304'))).toEqual({ type: 2, value: hex('0304') });
});

test('a count or a length from the wire cannot run past the packet', () => {
  expect(() => decode(list(u8, u32), hex('ffffffff 01'))).toThrow(PeerFault);
  expect(() => decode(tlvs({ type: 8, length: 8, countsHeader: true }, { a: [1, rest] }), hex('0100'))).toThrow(
    PeerFault,
  );
});

test.for([
  [u8, 256],
  [u16, 1.5],
  [int(1), 128],
  [text(2), 'abc'],
  [sized(u8, rest), Buffer.alloc(256)],
  [bits({ a: 3, b: 5 }), { a: 0, b: 32 }],
])('a value that does not fit is never cut short (%#)', ([layout, value]) => {
  expect(() => layout.build(value)).toThrow(RangeError);
});

test('addresses have one spelling', () => {
  expect(['2001:DB8:0:0:1:0:0:1', '::', 'fe80::1%eth0', '10.0.0.1'].map((one) => ipText(ipBytes(one)))).toEqual([
    '2001:db8::1:0:0:1',
    '::',
    'fe80::1',
    '10.0.0.1',
  ]);
  expect(['02-AB-00-00-00-01', '02ab.0000.0001', '02:ab-00:00:00:01'].map(normalMac)).toEqual([
    '02:ab:00:00:00:01',
    '02:ab:00:00:00:01',
    undefined,
  ]);
  expect(['10.1.255.3/17', '2001:db8:ffff::/33', '0.0.0.1/0'].map((one) => networkText(parsePrefix(one)))).toEqual([
    '10.1.128.0/17',
    '2001:db8:8000::/33',
    '0.0.0.0/0',
  ]);
  expect(['10.0.0.0/33', '10.0.0/8', '::/129', '10.0.0.0/'].map(parsePrefix).filter(Boolean)).toEqual([]);
  expect(['10.1.2.3', '10.2.0.0', '::1'].map((one) => isWithin(one, parsePrefix('10.1.0.0/16')))).toEqual([
    true,
    false,
    false,
  ]);
  expect([0, 1, 24, 32].map((length) => lengthOfMask(maskOf(length)))).toEqual([0, 1, 24, 32]);
  expect(lengthOfMask('255.0.255.0')).toBeUndefined();
});
