// A USB/IP host for tests, which can send what no real one would.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { busId, operation, SIZES, setupPacket, urb } from '../../src/kit/usb/packets.ts';
import { Connection } from '../../src/transport/connection.ts';
import { decode } from '../../src/wire/layout.ts';
import { scratch } from './scratch.ts';

export const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const NOTHING = Buffer.alloc(0);
const CHUNK_SECTORS = 2048;

/** Each transfer gives what was read, or 'stall'. */
export async function importDevice(port) {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true });
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  const stream = new Connection(socket);
  stream.write(Buffer.concat([operation.build({ code: 'import', status: 'ok' }), busId.build('1-1')]));
  await stream.readExactly(SIZES.operation + SIZES.device);
  let sequence = 0;
  async function submit(direction, endpoint, length, data = NOTHING, setup = Buffer.alloc(8)) {
    const unused = { device: 0, detail: 0, isochronousPackets: 0, interval: 0 };
    const head = urb.build({ ...unused, command: 'submit', sequence: ++sequence, direction, endpoint, length, setup });
    stream.write(Buffer.concat([head, data]));
    const reply = decode(urb, await stream.readExactly(SIZES.urb));
    return reply.detail ? 'stall' : stream.readExactly(direction === 'in' ? reply.length : 0);
  }
  const order = (requestType, request, index = 0) =>
    submit('out', 0, 0, NOTHING, setupPacket.build({ requestType, request, value: 0, index, length: 0 }));
  return {
    socket,
    order,
    clearHalt: (address) => order(2, 1, address),
    read: (endpoint, length) => submit('in', endpoint, length),
    write: (endpoint, data) => submit('out', endpoint, data.length, data),
  };
}

export async function openStick(port) {
  const device = await importDevice(port);
  const imagePath = join(scratch(), 'stick.img');
  let copied = NOTHING;

  /** `transfer` is how much to read, or what to write. */
  async function command(block, transfer = 0) {
    const isRead = typeof transfer === 'number';
    const wrapper = Buffer.concat(
      [hex('55534243 07000000 00000000'), Buffer.of(isRead ? 128 : 0, 0, block.length), block],
      31,
    );
    wrapper.writeUInt32LE(isRead ? transfer : transfer.length, 8);
    await device.write(2, wrapper);
    const data = transfer && (await (isRead ? device.read(1, transfer) : device.write(2, transfer)));
    let status = await device.read(1, 13);
    if (status === 'stall') status = await device.clearHalt(0x81).then(() => device.read(1, 13));
    expect(status.toString('hex', 0, 8)).toBe('5553425307000000');
    return { data, residue: status.readUInt32LE(8), status: status[12] };
  }

  /** Gives 'ok', or the sense key and its two codes in hex. */
  async function outcome(block, transfer) {
    if ((await command(block, transfer)).status === 0) return 'ok';
    const { data } = await command(hex('03 000000 12 00'), 18);
    return Buffer.of(data[2], data[12], data[13]).toString('hex');
  }

  const digits = (value, width) => value.toString(16).padStart(width, '0');
  const ranged = (code, first, count) => hex(`${code} 00 ${digits(first, 8)} 00 ${digits(count, 4)} 00`);
  const read = async (first, count = 1) => (await command(ranged('28', first, count), count * 512)).data;
  const write = (first, bytes) => outcome(ranged('2a', first, bytes.length / 512), bytes);
  const flush = () => outcome(ranged('35', 0, 0));
  return {
    device,
    imagePath,
    command,
    outcome,
    read,
    write,
    flush,
    /** Copies the whole disk to `imagePath`. */
    async copyOut() {
      const sectors = (await command(ranged('25', 0, 0), 8)).data.readUInt32BE(0) + 1;
      const chunks = [];
      for (let at = 0; at < sectors; at += CHUNK_SECTORS)
        chunks.push(await read(at, Math.min(CHUNK_SECTORS, sectors - at)));
      copied = Buffer.concat(chunks);
      writeFileSync(imagePath, copied);
    },
    /** Writes what has changed there since, and flushes. */
    async copyIn() {
      const [before, size] = [copied, CHUNK_SECTORS * 512];
      copied = readFileSync(imagePath);
      for (let at = 0; at < copied.length; at += size) {
        const chunk = copied.subarray(at, at + size);
        if (!chunk.equals(before.subarray(at, at + size))) expect(await write(at / 512, chunk)).toBe('ok');
      }
      expect(await flush()).toBe('ok');
    },
  };
}

/** Each file's bytes as Latin-1, by path. */
export function storedFiles({ store }, folder = '') {
  const entries = store.list(folder || '/').flatMap(({ name, isFolder, size }) => {
    const path = `${folder}/${name}`;
    if (isFolder) return Object.entries(storedFiles({ store }, path));
    const reader = store.open(path);
    const text = reader.read(0, size).toString('latin1');
    reader.close();
    return [[path, text]];
  });
  return Object.fromEntries(entries);
}

export function changesOf({ journal }) {
  return journal
    .filter(({ event }) => /^file_(?:write|remove|rename|make_folder)$/.test(event))
    .map(({ event, data }) => `${event} ${data.path} ${data.new_path ?? ''}`.trim());
}
