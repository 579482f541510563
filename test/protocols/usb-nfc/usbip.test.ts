import { once } from 'node:events';
import { connect } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { keyboardReports } from '../../../src/kit/hid/keyboard.ts';
import { mouseReports } from '../../../src/kit/hid/mouse.ts';
import { busId, operation, SIZES, urb } from '../../../src/kit/usb/packets.ts';
import { Connection } from '../../../src/transport/connection.ts';
import { decode } from '../../../src/wire/layout.ts';
import { rule, serve } from '../../support/engine.ts';
import { until } from '../../support/waiting.ts';

const [STALL, UNLINKED] = [-32, -104];
const hex = (buffers) => buffers.map((one) => one.toString('hex'));

/** A host that sends what it is told to, and waits for nothing by itself. */
async function attach(fields, id = '1-1') {
  const rig = await serve(fields);
  const socket = connect(rig.port, '127.0.0.1');
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const stream = new Connection(socket);
  stream.write(Buffer.concat([operation.build({ code: 'import', status: 'ok' }), busId.build(id)]));
  const { status } = decode(operation, await stream.readExactly(SIZES.operation));
  if (status === 'ok') await stream.readExactly(SIZES.device);
  const sent = [];
  function send(head, data = Buffer.alloc(0)) {
    const blank = { command: 'submit', device: 0, direction: 'out', endpoint: 0, detail: 0, interval: 0 };
    const whole = { ...blank, length: data.length, isochronousPackets: 0, setup: Buffer.alloc(8), ...head };
    const sequence = sent.push(whole);
    stream.write(Buffer.concat([urb.build({ ...whole, sequence }), data]));
    return sequence;
  }
  async function reply() {
    const { sequence, detail, length } = decode(urb, await stream.readExactly(SIZES.urb));
    const data = await stream.readExactly(sent[sequence - 1].direction === 'in' ? length : 0);
    return { sequence, status: detail, data: data.toString('hex') };
  }
  function control(packet, data = '') {
    const setup = Buffer.from(packet.replaceAll(' ', ''), 'hex');
    const read = setup[0] & 0x80 && { direction: 'in', length: setup.readUInt16LE(6) };
    send({ setup, ...read }, Buffer.from(data, 'hex'));
    return reply();
  }
  return { ...rig, status, stream, send, reply, control };
}

describe('a USB/IP device', () => {
  test('refuses a bus id that it lacks', async () => {
    expect((await attach({ protocol: 'usb_mouse' }, '2-1')).status).toBe('missing');
  });

  test.for([
    ['an unknown descriptor', '80 06 0077 0000 1200'],
    ['a string that it lacks', '80 06 0903 0904 ff00'],
    ['the qualifier of a full-speed device', '80 06 0006 0000 0a00'],
    ['a second configuration', '00 09 0200 0000 0000'],
    ['an interface that it lacks', '01 0b 0000 0500 0000'],
    ['the halt of an endpoint that it lacks', '02 01 0000 8700 0000'],
    ["a vendor's request", 'c0 01 0000 0000 0100'],
    ['a line coding that is cut short', '21 20 0000 0000 0200', '0000'],
    ['a parity that does not exist', '21 20 0000 0000 0700', '80250000000908'],
    ['data that is shorter than was announced', '21 20 0000 0000 0900', '80250000000008'],
  ])('stalls %s, and goes on', async ([, packet, data]) => {
    const host = await attach({ protocol: 'usb_serial' });
    expect(await host.control(packet, data)).toMatchObject({ status: STALL });
    expect(await host.control('80 06 0001 0000 0400')).toMatchObject({ status: 0, data: '12010002' });
  });

  test('stalls an endpoint that it lacks, and one that is halted until that is cleared', async () => {
    const host = await attach({ protocol: 'usb_serial' });
    const write = (endpoint) => host.send({ endpoint }, Buffer.from('x')) && host.reply();
    for (const endpoint of [7, 0x81, 0xffff_ff01]) expect((await write(endpoint)).status).toBe(STALL);
    await host.control('02 03 0000 0100 0000');
    expect([(await write(1)).status, (await host.control('82 00 0000 0100 0200')).data]).toEqual([STALL, '0100']);
    await host.control('02 01 0000 0100 0000');
    expect((await write(1)).status).toBe(0);
  });

  test('loses nothing to a read that was cancelled, or to one that is too short', async () => {
    const event_handlers = [
      rule('usb_serial_data_received', undefined, { type: 'send_serial_data', data: '{{event.data}}' }),
    ];
    const host = await attach({ protocol: 'usb_serial', event_handlers });
    const read = (length) => host.send({ direction: 'in', endpoint: 1, length });
    const unlink = (detail) => host.send({ command: 'unlink', detail }) && host.reply();
    expect((await unlink(read(64))).status).toBe(UNLINKED);
    const written = host.send({ endpoint: 1 }, Buffer.from('abc\n'));
    await host.reply();
    expect((await unlink(written)).status).toBe(0);
    expect([read(3) && (await host.reply()).data, read(64) && (await host.reply()).data]).toEqual(['616263', '0a']);
  });

  test('answers control requests while a handler takes its time', async () => {
    const event_handlers = [{ event_pattern: 'usb_serial_data_received', handler: { type: 'manual' } }];
    const host = await attach({ protocol: 'usb_serial', event_handlers });
    host.send({ endpoint: 1 }, Buffer.from('slow\n'));
    expect(await host.control('a1 21 0000 0000 0700')).toEqual({ sequence: 2, status: 0, data: '80250000000008' });
  });

  test.for([
    ['a transfer of over 4 MiB', 1, { direction: 'in', endpoint: 1, length: 4 * 1024 * 1024 + 1 }],
    ['over 1,024 open transfers', 1025, { direction: 'in', endpoint: 1, length: 8 }],
  ])('drops a host with %s', async ([, count, head]) => {
    const host = await attach({ protocol: 'usb_keyboard' });
    for (let done = 0; done < count; done++) host.send(head);
    expect(await host.stream.read()).toBeUndefined();
    expect(host.journal.map(({ decision }) => decision)).toEqual(['over_limit']);
  });

  test('warns once of a host that does not read', async () => {
    const long = { type: 'type_text', text: 'a'.repeat(4096) };
    const event_handlers = [rule('usb_keyboard_attached', undefined, long, long, long, long)];
    const host = await attach({ protocol: 'usb_keyboard', event_handlers });
    await host.control('00 09 0100 0000 0000');
    const warnings = () => host.lines.filter((line) => line.includes('output is dropped'));
    await until(() => warnings().length > 0);
    expect(warnings()).toHaveLength(1);
  });
});

describe('reports', () => {
  test.for([
    ['Ctrl + Alt + Del', '05004c0000000000'],
    ['cmd+A', '0800040000000000'],
    ['ctrl++', '03002e0000000000'],
    ['page down', '00004e0000000000'],
    ['altgr+F13', '4000680000000000'],
  ])('the keys %s', ([keys, report]) => {
    expect(hex(keyboardReports({ type: 'press_keys', keys }))).toEqual([report, '0000000000000000']);
  });

  test.for([
    [{ type: 'type_text', text: 'café' }, /"é", which a US keyboard cannot type/],
    [{ type: 'press_keys', keys: 'ctrl+constructor' }, /no key "constructor"/],
    [{ type: 'press_keys', keys: 'a+b+c+d+e+f+g' }, /over 6 keys/],
  ])('%j is refused when it is loaded', async ([step, message]) => {
    const event_handlers = [rule('usb_keyboard_attached', undefined, step)];
    await expect(serve({ protocol: 'usb_keyboard', event_handlers })).rejects.toThrow(message);
  });

  test('a long move is cut into steps along its line', () => {
    expect(hex(mouseReports({ type: 'move_mouse', x: 255, y: -3 }))).toEqual(['0055ff00', '0055ff00', '0055ff00']);
  });
});
