import { expect, test } from 'vitest';
import { buildInner, readInner } from '../../src/kit/tunnel/packets.ts';
import { ReplayWindow, WINDOW } from '../../src/kit/tunnel/replay-window.ts';
import { PeerFault } from '../../src/wire/fault.ts';

test('the replay window takes each counter once, and none that is too old', () => {
  const window = new ReplayWindow();
  for (const counter of [0, 5, 3, WINDOW + 3, 4, 2 ** 40, 2 ** 40 - WINDOW + 1]) {
    window.take(counter);
    expect(() => window.take(counter)).toThrow('replay');
  }
  for (const counter of [2 ** 40 - WINDOW, 2 ** 60]) expect(() => window.take(counter)).toThrow('outside');
});

test.for([
  ['10.8.0.2', '10.8.0.1'],
  ['fd08::2', 'fd08::1'],
])('inner packets from %s survive padding, and damage is the fault of the peer', ([source, destination]) => {
  for (const fields of [
    { kind: 'ping', id: 1, sequence: 2 },
    { kind: 'udp', from: 9, to: 7 },
  ]) {
    const inner = { source, destination, ...fields, data: Buffer.from('odd') };
    const bytes = buildInner(inner);
    expect(readInner(Buffer.concat([bytes, Buffer.alloc(9)]))).toEqual(inner);
    for (let end = 0; end < bytes.length; end++) expect(() => readInner(bytes.subarray(0, end))).toThrow(PeerFault);
    bytes[bytes.length - 1] ^= 1;
    expect(() => readInner(bytes)).toThrow('checksum');
  }
});
