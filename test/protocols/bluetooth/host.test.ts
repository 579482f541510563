// The host against a controller that the test plays, which can say what no real one would.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Dice } from '../../../scripts/fuzz/dice.ts';
import { mutate } from '../../../scripts/fuzz/mutate.ts';
import { joined, le16 } from '../../../src/kit/ble/fields.ts';
import { COMMANDS } from '../../../src/kit/ble/hci.ts';
import { testEngine } from '../../support/engine.ts';
import { scratch } from '../../support/scratch.ts';
import { freePort, listen } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const h = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const event = (code, body) => joined(4, code, body.length, body);
const acl = (head, data) => joined(2, le16(head, data.length), data);
const frame = (channel, pdu, handle = 1) => acl(0x2000 | handle, joined(le16(pdu.length, channel), pdu));
const connection = (role, handle = 1) =>
  event(0x3e, joined(1, 0, le16(handle), role, h('01 0102030405c6 18000000f40100')));
const ADVERTISEMENT = h('02 01 00 01 0102030405c6 0d 020106 0209 41 0616aafe100003 ce');
const services = [{ name: 'battery' }, { name: 'uart' }];

/** It has two buffers, and frees them at once unless `isStalled`. `answer` is told each frame that the host sends. */
async function controller({ refuses, answer } = {}) {
  const made = { commands: [], frames: [], isStalled: false, send: (packet) => made.socket.write(packet) };
  const take = (packet) => {
    if (packet[0] === 2) {
      made.frames.push(packet.subarray(9));
      if (!made.isStalled) made.send(event(0x13, joined(1, le16(packet.readUInt16LE(1) & 0xfff, 1))));
      return answer?.(packet.subarray(9));
    }
    const name = Object.keys(COMMANDS).find((key) => COMMANDS[key] === packet.readUInt16LE(1));
    made.commands.push(name);
    made.send(event(0x0e, joined(1, packet.subarray(1, 3), name === refuses ? 1 : 0, le16(1024), 2)));
    if (name === 'disconnect') made.send(event(5, joined(0, packet.subarray(4, 6), 0x16)));
    if (name === 'le_set_scan_enable' && packet[4]) made.send(event(0x3e, ADVERTISEMENT));
    if (name === 'le_create_connection') made.send(connection(0));
  };
  const server = createServer({ noDelay: true }, (socket) => {
    let unread = Buffer.alloc(0);
    const length = () => (unread[0] === 2 ? 5 + unread[3] + unread[4] * 256 : 4 + unread[3]);
    made.socket = socket.on('error', () => {});
    socket.on('data', (chunk) => {
      unread = joined(unread, chunk);
      for (let size = length(); unread.length >= size; size = length()) {
        const packet = unread.subarray(0, size);
        unread = unread.subarray(size);
        take(packet);
      }
    });
  });
  return Object.assign(made, { hci: `tcp:127.0.0.1:${await listen(server)}` });
}

async function peripheral() {
  const [rig, radio] = [testEngine(), await controller()];
  const { server } = await rig.serve({ protocol: 'bluetooth_ble', startup_params: { hci: radio.hci, services } });
  radio.send(connection(1));
  await until(() => server.peers.size === 1);
  return { ...rig, radio, server };
}

const bugsOf = (rig) => rig.lines.filter((line) => /the connection failed|out of (range|bounds)|undefined/.test(line));

describe('a peripheral', () => {
  const requests = [
    ...['021702', '040100ffff', '060100ffff00280f18', '080100ffff0328', '0a0c00', '0c03000200', '0e03000c00'],
    ...['100100ffff0028', '120d000100', '1210006869', '5210006869', '16100000006869', '1801', '1e'],
  ].map(h);
  const pairing = ['01030009100303', '01030001100303', `03${'11'.repeat(16)}`, `04${'22'.repeat(16)}`, '0508'].map(h);
  pairing.push(h(`0c${'33'.repeat(64)}`), h(`0d${'44'.repeat(16)}`));
  const signals = ['12010800060006000000c800', '14020a0080004000170017000100'].map(h);
  const events = [
    [0x13, '01 0100 0100'],
    [0x08, '00 0100 00'],
    [0x3e, `05 0100 ${'00'.repeat(10)}`],
    [0x3e, '01 00 0100 01 01 0102030405c6'],
    [0x0f, '00 01 0604'],
    [0x05, '01 0100 13'],
  ];

  test('survives garbage at every layer, and serves the next central', async () => {
    const rig = await peripheral();
    const dice = new Dice('bluetooth_ble');
    const spoilt = (corpus, most) =>
      (dice.below(4) ? mutate(dice.pick(corpus), corpus, dice) : dice.pick(corpus)).subarray(0, most);
    for (let count = 0; count < 1500; count++) {
      const [code, body] = dice.pick(events);
      rig.radio.send(frame(4, spoilt(requests, 2000)));
      rig.radio.send(frame(6, spoilt(pairing, 100)));
      rig.radio.send(frame(5, spoilt(signals, 100)));
      rig.radio.send(acl(1 | (dice.below(4) << 12), spoilt([h('03000400 0a0100')], 100)));
      rig.radio.send(event(code, spoilt([h(body)], 255)));
      rig.radio.send(connection(1));
      await new Promise(setImmediate);
    }
    rig.radio.send(joined(event(5, h('00 0100 13')), connection(1, 0x777), frame(4, h('0a0300'), 0x777)));
    const asked = rig.radio.frames.length;
    await until(
      () =>
        rig.journal.length > 0 &&
        rig.radio.frames.slice(asked).some((pdu) => pdu.equals(joined(0x0b, Buffer.from('netget')))),
    );
    expect([bugsOf(rig), rig.server.closed, rig.server.malformed > 1000]).toEqual([[], false, true]);
  });

  test('sends no more than the controller has room for, and drops a central that only asks', async () => {
    const { radio, server } = await peripheral();
    radio.isStalled = true;
    for (let count = 0; count < 1100; count++) radio.send(frame(4, h('0a0300')));
    await until(() => server.peers.size === 0);
    expect([radio.frames.length, radio.commands.includes('disconnect')]).toEqual([2, true]);
  });

  test('sends one indication at a time', async () => {
    const [rig, radio] = [testEngine(), await controller()];
    const startup_params = { hci: radio.hci, services: [{ name: 'weight_scale' }] };
    const { server } = await rig.serve({ protocol: 'bluetooth_ble', startup_params });
    radio.send(joined(connection(1), frame(4, h('120d000200'))));
    await until(() => radio.frames.length === 1);
    for (const value of [1, 2]) server.broadcast({ type: 'set_value', characteristic: 'weight_measurement', value });
    await until(() => radio.frames.length > 1);
    radio.send(frame(4, h('0a0d00')));
    await until(() => radio.frames.length > 2);
    radio.send(frame(4, h('1e')));
    await until(() => radio.frames.length > 3);
    expect(radio.frames).toEqual(['13', '1d0c00 00c800', '0b0200', '1d0c00 009001'].map(h));
  });

  test('hangs up and leaves the controller idle when it stops', async () => {
    const { radio, server } = await peripheral();
    await server.close();
    expect(radio.commands.slice(-3)).toEqual(['le_set_advertising_enable', 'disconnect', 'reset']);
    await until(() => radio.socket.closed);
  });

  test.for([
    ['hangs up', (radio) => radio.socket.end(), /it hung up/],
    ['stops speaking HCI', (radio) => radio.send('HTTP/1.1 400 Bad Request\r\n'), /is not HCI/],
    ['breaks', (radio) => radio.send(event(0x10, h('01'))), /hardware error/],
  ])('fails when its controller %s', async ([, act, message]) => {
    const rig = await peripheral();
    act(rig.radio);
    expect(await until(() => rig.engine.failures[0]?.message)).toMatch(message);
    expect(rig.server.peers.size).toBe(0);
  });
});

test('a central survives garbage in advertisements and in replies', async () => {
  const replies = {
    2: '031700',
    16: '1106 0100ffff0f18',
    8: '0907 0200120300192a',
    4: '0501 04000229',
    10: '0b55',
    18: '13',
  };
  const dice = new Dice('central');
  const spoilt = (bytes) => mutate(bytes, [bytes], dice).subarray(0, 255);
  const rig = testEngine();
  const steps = [
    { type: 'connect', device: 'A' },
    { type: 'subscribe', characteristic: 'battery_level' },
    { type: 'read', characteristic: 'battery_level' },
  ];
  for (let round = 0; round < 40; round++) {
    const radio = await controller({
      answer([opcode, start]) {
        // A spoilt error can make it ask to pair.
        if (opcode === 1) return radio.send(frame(6, h('0505')));
        if (!(opcode in replies)) return;
        const reply =
          (opcode === 8 || opcode === 4) && start > (opcode === 8 ? 2 : 4)
            ? joined(1, opcode, start, 0, 10)
            : h(replies[opcode]);
        radio.send(event(0x3e, spoilt(ADVERTISEMENT)));
        radio.send(frame(6, spoilt(h('0b0d'))));
        if (round > 0 && dice.below(5) === 0) radio.send(frame(4, spoilt(reply)));
        radio.send(frame(4, reply));
      },
    });
    const startup_params = { reply_timeout_secs: round === 0 ? 30 : 0.5 };
    await (await rig.connect({ protocol: 'bluetooth_ble', remote_addr: radio.hci, startup_params, steps })).close();
    if (round === 0) expect(rig.printed()).toBe('battery_level: percent=85\n');
  }
  expect(bugsOf(rig)).toEqual([]);
  expect(rig.engine.failures.length).toBeGreaterThan(5);
});

describe('opening says what is wrong', () => {
  const serving = (hci, more) => testEngine().serve({ protocol: 'bluetooth_ble', startup_params: { hci, ...more } });

  test('with a controller that is not there, or is not for LE', async () => {
    const hci = `tcp:127.0.0.1:${await freePort()}`;
    await expect(serving(hci)).rejects.toThrow(/^Cannot reach the controller tcp:.*nothing listens there/);
    await expect(testEngine().connect({ protocol: 'bluetooth_ble', remote_addr: hci })).rejects.toThrow(
      /^Cannot reach/,
    );
    await expect(serving('tcp:127.0.0.1')).rejects.toThrow(/Write it like tcp:127.0.0.1:9001/);
    const classic = await controller({ refuses: 'le_set_event_mask' });
    await expect(serving(classic.hci)).rejects.toThrow(/refused le_set_event_mask: it does not know that command/);
    await until(() => classic.socket.closed);
  });

  test('with a path that is no serial device, and leaves the file alone', async () => {
    const path = join(scratch({ 'notes.txt': 'precious' }), 'notes.txt');
    await expect(serving(path)).rejects.toThrow(/is no serial device/);
    await expect(serving(`${path}.missing`)).rejects.toThrow(/no such file.*A controller is hci0/);
    expect(readFileSync(path, 'utf8')).toBe('precious');
  });

  test.for([
    [{ services: [{ uuid: 'lamp' }] }, /services\[0\]\.uuid: must have 4, 8 or 32 hex digits/],
    [{ services: [{}] }, /needs a name or a uuid/],
    [{ services: [{ uuid: '1800' }] }, /is built in/],
    [{ services: [{ name: 'a', characteristics: [{ uuid: '2902' }] }] }, /GATT's own/],
    [{ services: [{ name: 'a', characteristics: [{ name: 'humidity', value: 'damp' }] }] }, /value: must be a number/],
    [{ services: [{ name: 'a', characteristics: [{ name: 'b', value: 'x'.repeat(513) }] }] }, /over 512 bytes/],
    [{ device_name: 'é'.repeat(15) }, /must fit in 29 bytes/],
    [{ address: '00:11:22:33:44:55' }, /must start with C, D, E or F/],
  ])('with parameters that cannot be served: %#', async ([params, message]) => {
    await expect(serving((await controller()).hci, params)).rejects.toThrow(message);
  });
});
