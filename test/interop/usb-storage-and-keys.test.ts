// Linux mounts our stick, and libfido2 and python-fido2 use our key.
import { randomBytes } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { rule, serve, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { changesOf, openStick, storedFiles } from '../support/usb.ts';
import { until } from '../support/waiting.ts';
import { eventsOf, output, PYTHON } from './peers.ts';
import { bootVm, VM_TEST_MS } from './vm.ts';

const [approve, deny] = [{ type: 'approve_request' }, { type: 'deny_request' }];
const LARGE = randomBytes(700_001);
const FILES = { 'A long näme, with spaces.text': 'first', 'sub/deep/large.bin': LARGE, 'old.txt': 'old', empty: '' };
const sbin = (name) => `/usr/sbin/${name}`;

async function plugDisk(vm, port, options = 'utf8') {
  await vm.attach(port);
  await vm.once(`busybox mount -t vfat -o ${options} /dev/sd? /mnt`);
}

async function unplug(vm) {
  await vm.detach();
  await vm.once('! ls /dev/sd? && ! ls /dev/hidraw?');
}

async function volume(vm, rig) {
  const data = scratch(FILES);
  const { port, server } = await rig.serve({ protocol: 'usb_msc', data, startup_params: { label: 'papers' } });
  await plugDisk(vm, port);
  expect(await vm.sh('cd /mnt; cat A*; busybox findfs LABEL=PAPERS')).toMatch(/^first\/dev\/sd/);
  expect((await vm.run('cat /mnt/sub/deep/large.bin')).bytes.equals(LARGE)).toBe(true);
  await vm.sh(`cd /mnt; mkdir 'New folder'; cp sub/deep/large.bin 'New folder/çopy.bin'; printf ' more' >>'${Object.keys(FILES)[0]}'
    mv sub/deep moved; rm old.txt; cd /; busybox umount /mnt`);
  const expected = {
    '/A long näme, with spaces.text': 'first more',
    '/New folder/çopy.bin': LARGE.toString('latin1'),
    '/empty': '',
    '/moved/large.bin': LARGE.toString('latin1'),
  };
  await expect.poll(() => storedFiles(server), { timeout: 30_000 }).toEqual(expected);
  expect(changesOf(rig)).toEqual(
    expect.arrayContaining(['file_write /New folder/çopy.bin', 'file_remove /old.txt', 'file_make_folder /New folder']),
  );
  await vm.sh('eject -s /dev/sd?');
  await until(() => eventsOf(rig, 'usb_msc_ejected').length === 1);
  await unplug(vm);

  await plugDisk(vm, port);
  expect(await vm.sh('cd /mnt; cmp New*/* moved/large.bin; cat A*; ls')).toBe(
    'first moreA long näme, with spaces.text\nNew folder\nempty\nmoved\nsub\n',
  );
  await vm.sh('printf flushed | dd of=/mnt/empty conv=fsync');
  expect(storedFiles(server)['/empty']).toBe('flushed');
  await vm.sh('busybox umount /mnt');
  await unplug(vm);
  expect(readdirSync(data).sort()).toEqual(['A long näme, with spaces.text', 'empty', 'old.txt', 'sub']);
}

async function image(vm, rig) {
  const image_path = join(scratch(), 'disk.img');
  await output(sbin('mkfs.fat'), ['-C', image_path, '1440']);
  const before = readFileSync(image_path);
  const { port, id } = await rig.serve({ protocol: 'usb_msc', startup_params: { image_path } });
  await plugDisk(vm, port);
  await vm.sh('echo kept >/mnt/note; busybox umount /mnt');
  await unplug(vm);
  await rig.apply({ type: 'update_server', server_id: id, startup_params: { image_path, read_only: true } });
  await plugDisk(vm, port, 'ro');
  expect(await vm.sh('cat /mnt/note /sys/block/sd?/ro; busybox umount /mnt')).toBe('kept\n1\n');
  await unplug(vm);
  expect(readFileSync(image_path).equals(before)).toBe(true);
}

async function key(vm, rig) {
  const event_handlers = [
    rule('usb_fido2_register', { rp_id: 'barred.example' }, deny),
    rule('usb_fido2_register', undefined, approve),
    rule('usb_fido2_authenticate', { rp_id: 'example.com' }, approve),
  ];
  const { port } = await rig.serve({ protocol: 'usb_fido2', event_handlers });
  await vm.attach(port);
  const device = (await vm.once('fido2-token -I /dev/hidraw? | grep -q "U2F_V2, FIDO_2_0"; ls /dev/hidraw?')).trim();
  const hash = randomBytes(32).toString('base64');
  const register = (flags, site) => `printf '%s\\n' ${hash} ${site} alice AQID >asked
    fido2-cred -M ${flags} -i asked >made ${device}; fido2-cred -V -i made >credential`;
  const signIn = (
    flags,
    site,
  ) => `printf '%s\\n' ${hash} ${site} $(head -1 credential) >asked; tail -n +2 credential >public
    fido2-assert -G -p ${flags} -i asked >signed ${device}; fido2-assert -V -p -i signed public es256`;
  for (const [flags, format, refusal] of [
    ['', 'packed', 'FIDO_ERR_OPERATION_DENIED'],
    ['-u', 'fido-u2f', 'FIDO_ERR_'],
  ]) {
    const refused = { status: 1, stdout: expect.stringContaining(refusal) };
    expect(await vm.sh(`${register(flags, 'example.com')}; ${signIn(flags, 'example.com')}; cat made`)).toContain(
      format,
    );
    expect(await vm.run(register(flags, 'barred.example'))).toMatchObject(refused);
    await vm.sh(register(flags, 'other.example'));
    expect(await vm.run(signIn(flags, 'other.example'))).toMatchObject(refused);
  }
  const seen = ({ protocol, rp_id, user_name }) => `${protocol} ${rp_id} ${user_name}`.trim();
  expect(eventsOf(rig, 'usb_fido2_authenticate').map(seen)).toEqual([
    'ctap2 example.com alice',
    'ctap2 other.example alice',
    'u2f example.com',
    'u2f other.example',
  ]);

  await vm.sh(register('-r', 'example.com'));
  await unplug(vm);
  await vm.attach(port);
  await vm.once(`printf '%s\\n' 'a PIN' 'a PIN' | fido2-token -S ${device}`);
  await vm.sh(`printf '%s\\n' ${hash} example.com >asked; tail -n +2 credential >public
    echo 'a PIN' | fido2-assert -G -r -v -i asked >signed ${device}; fido2-assert -V -v -i signed public es256`);
  expect(eventsOf(rig, 'usb_fido2_authenticate').at(-1)).toMatchObject({ user_verified: true, discoverable: true });
}

test('mtools and fsck.fat take the volume, and what mtools changes reaches the store', async () => {
  const many = Object.fromEntries(Array.from({ length: 40 }, (_, at) => [`many/the same start ${at}.txt`, `${at}`]));
  const rig = await serve({
    protocol: 'usb_msc',
    data: scratch({ ...FILES, ...many }),
    startup_params: { free_mb: 1 },
  });
  const stick = await openStick(rig.port);
  const mtools = (tool, ...args) =>
    output(tool, ['-i', stick.imagePath, ...args], { env: { PATH: process.env.PATH, LC_ALL: 'C.UTF-8' } });
  await stick.copyOut();
  expect(await output(sbin('fsck.fat'), ['-n', stick.imagePath])).toMatch(
    /^fsck.fat .*\n.*: 48 files, \S+ clusters\n$/,
  );
  expect(await mtools('mtype', '::A long näme, with spaces.text')).toBe('first');
  expect(await mtools('mtype', '::many/the same start 39.txt')).toBe('39');

  await mtools('mcopy', '::sub/deep/large.bin', '::copy.bin');
  await mtools('mren', '::old.txt', '::Newer name.txt');
  await mtools('mmove', '::sub/deep', '::Moved here');
  await mtools('mdel', '::empty');
  await stick.copyIn();
  expect(changesOf(rig).sort()).toEqual([
    'file_remove /empty',
    'file_rename /old.txt /Newer name.txt',
    'file_rename /sub/deep /Moved here',
    'file_write /copy.bin',
  ]);
  expect(storedFiles(rig.server)['/copy.bin'] === LARGE.toString('latin1')).toBe(true);

  for (const format of ['-F12', '-F16']) {
    await output(sbin('mkfs.fat'), [format, stick.imagePath]);
    await mtools('mcopy', join(scratch({ [format]: LARGE }), format), '::');
    await stick.copyIn();
    expect(storedFiles(rig.server)).toEqual({ [`/${format}`]: LARGE.toString('latin1') });
  }
});

test('python-fido2 uses discoverable credentials, a PIN, cancelling, U2F and reset', async () => {
  const event_handlers = [
    { event_pattern: 'usb_fido2_register', match: { rp_id: 'slow.example' }, handler: { type: 'manual' } },
    rule('usb_fido2_authenticate', { user_name: 'barred' }, deny),
    rule('*', undefined, approve),
  ];
  const rig = await serve({ protocol: 'usb_fido2', event_handlers, startup_params: { max_resident_keys: 3 } });
  const found = await output(PYTHON, [fileURLToPath(new URL('fido2_peer.py', import.meta.url)), String(rig.port)]);
  const [invalid, paused] = ['PIN_INVALID', 'PIN_AUTH_BLOCKED'];
  expect(JSON.parse(found)).toEqual({
    versions: ['U2F_V2', 'FIDO_2_0'],
    ping: true,
    accounts: ['63', '61'],
    next: 'NOT_ALLOWED',
    full: 'KEY_STORE_FULL',
    replaced: 'NO_CREDENTIALS',
    'other site': 'NO_CREDENTIALS',
    excluded: 'CREDENTIAL_EXCLUDED',
    RSA: 'UNSUPPORTED_ALGORITHM',
    'silent flags': 0,
    cancelled: 'KEEPALIVE_CANCEL',
    U2F: 'U2F_V2',
    'short PIN': 'PIN_POLICY_VIOLATION',
    'second set': 'PIN_AUTH_INVALID',
    'no PIN': 'PUAT_REQUIRED',
    'bad proof': 'PIN_AUTH_INVALID',
    'verified accounts': ['c', 'a'],
    'wrong PINs': [invalid, invalid, paused, paused, invalid, invalid, paused, invalid, 'PIN_BLOCKED'],
    'right PIN, too late': 'PIN_BLOCKED',
    'after reset': ['NO_CREDENTIALS', false],
  });
  expect(eventsOf(rig, 'usb_fido2_winked')).toHaveLength(1);
  expect(JSON.stringify([rig.journal, rig.lines])).not.toContain(' PIN');
});

test('Linux mounts a volume and an image, and fido2-tools registers and signs in', {
  timeout: VM_TEST_MS,
}, async () => {
  const vm = await bootVm([
    'vhci-hcd',
    'usb-storage',
    'sd_mod',
    'vfat',
    'nls_cp437',
    'nls_ascii',
    'nls_utf8',
    'usbhid',
    'hid-generic',
  ]);
  await vm.sh('echo 0 >/sys/module/usb_storage/parameters/delay_use');
  const rig = testEngine();
  for (const scene of [volume, image, key]) await scene(vm, rig);
  expect(rig.lines.filter((line) => line.startsWith('warn'))).toEqual([]);
});
