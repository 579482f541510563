import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Disk } from '../../../src/protocols/usb-nfc/usb_msc/disk.ts';
import { buildVolume } from '../../../src/protocols/usb-nfc/usb_msc/fat-build.ts';
import { fitsFat, readFolder, writeFolder } from '../../../src/protocols/usb-nfc/usb_msc/fat-folder.ts';
import { readTree } from '../../../src/protocols/usb-nfc/usb_msc/fat-read.ts';
import { Content } from '../../../src/stores/tree/content.ts';
import { isName } from '../../../src/stores/tree/paths.ts';
import { holds } from '../../fuzz/properties.ts';
import { rule, script, serve } from '../../support/engine.ts';
import { netget } from '../../support/programs.ts';
import { scratch } from '../../support/scratch.ts';
import { changesOf, hex, openStick, storedFiles } from '../../support/usb.ts';
import { until } from '../../support/waiting.ts';

const [READY, SECTOR] = [hex('000000000000'), Buffer.alloc(512, 'x')];
const FILES = { 'a.txt': 'first', 'sub/b.txt': 'second' };
const STORED = { '/a.txt': 'first', '/sub/b.txt': 'second' };
// Where a volume of those files has them. Each takes one cluster, of one sector.
const [TABLE, ROOT, A_TXT] = [32, 2082, 2083];
const file = (name, cluster, size) => ({ name, cluster, size, isFolder: false, modifiedMs: Date.UTC(2020, 5) });
const folder = (name, cluster) => ({ ...file(name, cluster, 0), isFolder: true });
const [A, SUB] = [file('a.txt', 3, 5), folder('sub', 4)];
const warnings = ({ lines }) => lines.filter((line) => line.startsWith('warn')).join('\n');

async function plugged(fields = {}) {
  const rig = await serve({ protocol: 'usb_msc', data: scratch(FILES), ...fields });
  const stick = await openStick(rig.port);
  const setRoot = (...entries) => stick.write(ROOT, Buffer.concat([writeFolder(entries)], 512));
  async function link(cluster, next) {
    const table = Buffer.from(await stick.read(TABLE));
    table.writeUInt32LE(next, cluster * 4);
    await stick.write(TABLE, table);
  }
  return { ...rig, stick, setRoot, link };
}

test('a sentence gives the files and the parameters, with no model', async () => {
  const sentence = 'a read-only USB stick with the files in ./sub, labelled PAPERS, with 100 MB free';
  const { stdout, stderr } = await netget(['--no-model', '--plan', sentence], { cwd: scratch(FILES) });
  const startup_params = { read_only: true, label: 'PAPERS', free_mb: 100 };
  expect(stderr).toBe('');
  expect(JSON.parse(stdout).actions).toEqual([
    { type: 'open_server', protocol: 'usb_msc', data: './sub', startup_params },
  ]);
});

describe('SCSI', () => {
  test.each([
    ['an unknown command', 'c1 0000000000', 0, '052000'],
    ['a read past the end', '28 00 ffffffff 00 0001 00', 512, '052100'],
    ['a read of 32 MiB', '28 00 00000000 00 ffff 00', 512, '052400'],
    ['a write past the end', '8a 00 ffffffffffffffff 00000001 0000', SECTOR, '052100'],
    ['an unknown mode page', '1a 00 1c 00 ff 00', 255, '052400'],
    ['vital product data', '12 01 80 00ff 00', 255, '052400'],
  ])('%s gets sense data, and the next command works', async (_, block, transfer, sense) => {
    const { stick } = await plugged();
    expect(await stick.outcome(hex(block), transfer)).toBe(sense);
    expect(await stick.outcome(READY)).toBe('ok');
  });

  test('every size of READ gives the same sector', async () => {
    const { stick } = await plugged();
    for (const block of ['08 000823 01 00', 'a8 00 00000823 00000001 0000', '88 00 0000000000000823 00000001 0000'])
      expect((await stick.command(hex(block), 512)).data.toString('latin1', 0, 6)).toBe('first\0');
  });

  test('a length or a direction that does not fit the command is a phase error, and writes nothing', async () => {
    const { stick } = await plugged();
    const [read, write] = ['28', '2a'].map((code) => hex(`${code} 00 00000823 00 0002 00`));
    for (const block of [read, write])
      for (const transfer of [0, 512, SECTOR]) expect((await stick.command(block, transfer)).status).toBe(2);
    expect((await stick.read(A_TXT)).toString('latin1', 0, 5)).toBe('first');
    expect(await stick.command(hex('12 0000 00ff 00'), 255)).toMatchObject({ status: 0, residue: 255 - 36 });
  });

  test('a bad wrapper stalls both endpoints until a reset', async () => {
    const { stick } = await plugged();
    const { device } = stick;
    expect([await device.write(2, hex('00')), await device.read(1, 13)]).toEqual(['stall', 'stall']);
    await device.clearHalt(2);
    expect(await device.write(2, Buffer.concat([hex('55534243 00000000 00000000 000006')], 31))).toBe('stall');
    await device.order(0x21, 0xff);
    for (const address of [0x81, 2]) await device.clearHalt(address);
    expect(await stick.outcome(READY)).toBe('ok');
  });

  test('a locked disk stays in, and an ejected one is gone until it is loaded', async () => {
    const { stick } = await plugged();
    const [lock, unlock, eject, load] = ['1e00000001', '1e00000000', '1b00000002', '1b00000003'].map(hex);
    const outcomes = [];
    for (const block of [lock, eject, unlock, eject, READY, load, READY]) outcomes.push(await stick.outcome(block));
    expect(outcomes).toEqual(['ok', '055302', 'ok', 'ok', '023a00', 'ok', 'ok']);
  });

  test('a read-only disk refuses a write', async () => {
    const { stick } = await plugged({ startup_params: { read_only: true } });
    expect(await stick.write(A_TXT, SECTOR)).toBe('072700');
  });
});

describe('an image', () => {
  test('takes writes up to free_mb, and then only where it has changed already', async () => {
    const image_path = join(scratch({ 'disk.img': Buffer.alloc(2 ** 21 + 1, 1) }), 'disk.img');
    const { stick } = await plugged({ startup_params: { image_path, free_mb: 1 } });
    expect(await stick.write(0, Buffer.alloc(2 ** 20, 2))).toBe('ok');
    expect([await stick.write(2048, SECTOR), await stick.write(7, SECTOR)]).toEqual(['072707', 'ok']);
    expect(await stick.read(4096)).toEqual(Buffer.concat([Buffer.of(1)], 512));
  });

  test('takes the place of the files, with a warning', async () => {
    const image = { startup_params: { image_path: join(scratch({ 'disk.img': SECTOR }), 'disk.img') } };
    const data = scratch(FILES);
    const isWarned = async (fields) =>
      (await serve({ protocol: 'usb_msc', ...fields })).lines.some((line) =>
        /^warn.*does not serve its data/.test(line),
      );
    expect([await isWarned({ ...image, data }), await isWarned(image), await isWarned({ data })]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test.each([
    ['missing', /image_path.*missing/],
    ['empty', /it is empty/],
    ['.', /not a plain file/],
  ])('"%s" is refused at the start', async (name, problem) => {
    const image_path = join(scratch({ empty: '' }), name);
    await expect(serve({ protocol: 'usb_msc', startup_params: { image_path } })).rejects.toThrow(problem);
  });
});

describe('a volume', () => {
  test.each([
    ['a quiet moment', () => {}],
    ['a reset connection', ({ socket }) => socket.resetAndDestroy()],
  ])('reaches the store after %s', async (_, end) => {
    const { stick, server } = await plugged();
    await stick.write(A_TXT, SECTOR);
    end(stick.device);
    await until(() => storedFiles(server)['/a.txt'] === 'xxxxx');
  });

  test('shows a second host what the first has not flushed', async () => {
    const { stick, port } = await plugged();
    await stick.write(A_TXT, SECTOR);
    expect((await (await openStick(port)).read(A_TXT)).toString('latin1', 0, 6)).toBe('xxxxx\0');
  });

  test('reports no change for sectors that are written as they were', async () => {
    const rig = await plugged();
    await rig.stick.write(ROOT, await rig.stick.read(ROOT, 4));
    await rig.setRoot(SUB, A);
    expect([await rig.stick.flush(), changesOf(rig)]).toEqual(['ok', []]);
  });

  test('follows a file that replaces another, and a file and a folder that swap names', async () => {
    const rig = await plugged();
    await rig.setRoot({ ...A, name: 'sub' }, { ...SUB, name: 'a.txt' });
    await rig.stick.flush();
    expect(storedFiles(rig.server)).toEqual({ '/sub': 'first', '/a.txt/b.txt': 'second' });
    await rig.setRoot(file('sub', 5, 6));
    await rig.stick.flush();
    expect(storedFiles(rig.server)).toEqual({ '/sub': 'second' });
    expect(changesOf(rig).slice(-2)).toEqual(['file_rename /a.txt/b.txt /sub', 'file_remove /a.txt']);
  });

  test('fails the next flush, once, when a handler refuses a change', async () => {
    const rig = await plugged({
      event_handlers: [rule('file_write', undefined, { type: 'file_error', error: 'denied' })],
    });
    await rig.stick.write(A_TXT, SECTOR);
    expect([await rig.stick.flush(), await rig.stick.flush()]).toEqual(['030c00', 'ok']);
    expect(storedFiles(rig.server)).toEqual(STORED);
    expect(warnings(rig)).toContain('the change to /a.txt: Permission denied');
  });

  test.each([
    ['a chain that loops', ({ link }) => link(3, 3), 'broken chain'],
    ['a chain that leaves the disk', ({ link }) => link(3, 0x0ffffff0), 'broken chain'],
    ['a top folder that loops', ({ link }) => link(2, 2), 'top folder'],
    ['a folder inside itself', ({ setRoot }) => setRoot(A, folder('sub', 2)), 'broken chain'],
    ['a size of 4 GiB', ({ setRoot }) => setRoot(file('a.txt', 3, 2 ** 32 - 1), SUB), 'broken chain'],
    ['two files in one cluster', ({ setRoot }) => setRoot(A, { ...A, name: 'twin' }, SUB), 'broken chain'],
    ['the name ..', ({ setRoot }) => setRoot(A, { ...SUB, name: '..' }), 'a name that'],
    ['a name with a path in it', ({ setRoot }) => setRoot({ ...A, name: '../sub/b.txt' }, SUB), 'a name that'],
    ['another format', ({ stick }) => stick.write(0, SECTOR), 'no longer starts with a FAT volume'],
  ])('with %s leaves the store as it is, and says so', async (_, spoil, problem) => {
    const rig = await plugged();
    await spoil(rig);
    rig.stick.device.socket.end();
    await until(() => warnings(rig).includes(problem));
    expect([storedFiles(rig.server), changesOf(rig)]).toEqual([STORED, []]);
  });

  test('leaves off what FAT cannot name, and keeps that in the store', async () => {
    const rig = await plugged({ data: { '/A': 'upper', '/a': 'lower', '/what?': 'odd' } });
    expect(readFolder(await rig.stick.read(ROOT)).map(({ name }) => name)).toEqual(['A']);
    await rig.setRoot();
    await rig.stick.flush();
    expect(storedFiles(rig.server)).toEqual({ '/a': 'lower', '/what?': 'odd' });
    expect(warnings(rig)).toContain('lacks /a: another name differs from it only in case (and 1 more)');
  });

  test('ends a tree that a script makes up without end', async () => {
    const code = "function handle() { return [{type: 'send_listing', entries: [{name: 'a/'}, {name: 'b/'}]}]; }";
    const rig = await plugged({ event_handlers: [script('file_list', undefined, code)] });
    expect(await rig.stick.outcome(READY)).toBe('ok');
    expect(warnings(rig)).toContain('over 32 folders');
  });

  test('has the files that rules give, before those of the store', async () => {
    const gives = (path) => rule('file_read', { path }, { type: 'send_file', content: 'ruled' });
    const { stick } = await plugged({ event_handlers: [gives('/a.txt'), gives('/z/y.txt')] });
    expect(readFolder(await stick.read(ROOT)).map(({ name }) => name)).toEqual(['a.txt', 'sub', 'z']);
    expect((await stick.read(A_TXT, 5)).toString().match(/ruled|first/g)).toEqual(['ruled', 'ruled']);
  });

  test('is absent when its files cannot be listed', async () => {
    const rig = await plugged({
      event_handlers: [rule('file_list', undefined, { type: 'file_error', error: 'denied' })],
    });
    expect(await rig.stick.outcome(READY)).toBe('023a00');
  });
});

describe('FAT', () => {
  const names = fc.oneof(fc.string({ unit: 'grapheme', maxLength: 30 }), fc.stringMatching(/^[aA~1. ]{1,12}$/));

  test('a folder reads back, and its short names differ', () =>
    holds(fc.uniqueArray(names.filter(isName).filter(fitsFat), { selector: (name) => name.toUpperCase() }), (given) => {
      const entries = given.map((name, at) => file(name, 70_000 + at, at));
      const bytes = writeFolder(entries);
      expect(readFolder(bytes)).toEqual(entries);
      const slots = Array.from({ length: bytes.length / 32 }, (_, at) => bytes.subarray(at * 32));
      const shorts = slots.filter((slot) => slot[11] !== 0x0f).map((slot) => slot.toString('latin1', 0, 11));
      expect(new Set(shorts).size).toBe(given.length);
    }));

  const content = new Content(SECTOR, 512);
  const items = [{ name: 'sub', modifiedMs: 0, children: [{ name: 'a long name', modifiedMs: 0, content }] }];

  test('a large volume has larger clusters', () => {
    const disk = new Disk(buildVolume(items, 'X', 2 ** 31), 0);
    const [[first, count]] = readTree(disk).entries.get('/sub/a long name').runs;
    expect([count, disk.read(first, 1)]).toEqual([8, SECTOR]);
  });

  test('whatever is changed in its tables, what is read lies on the disk', () => {
    const base = buildVolume(items, 'X', 2 ** 26);
    const change = fc.tuple(fc.constantFrom(0, TABLE, ROOT, ROOT + 1), fc.nat(127), fc.nat(255));
    return holds(fc.array(change, { minLength: 1, maxLength: 6 }), (changes) => {
      const disk = new Disk(base, Infinity);
      for (const [sector, at, byte] of changes) disk.write(sector, disk.read(sector, 1).fill(byte, at, at + 1));
      const runs = [...readTree(disk).entries.values()].flatMap((entry) => entry.runs);
      expect(runs.filter(([first, count]) => first + count > disk.sectors)).toEqual([]);
    });
  });
});
