// BlueZ and the Linux kernel take our devices, on btvirt's virtual controllers. All adapters here are the guest's own.
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { testEngine } from '../support/engine.ts';
import { until } from '../support/waiting.ts';
import { eventsOf } from './peers.ts';
import { bootVm, GUEST_USBIP_PORT, VM_TEST_MS } from './vm.ts';
import { KEY, LEFT_BUTTON, MOTION, typedBy, watchInput } from './vm-input.ts';

/** Each connection to it is a new controller on the guest's air. */
const hci = `tcp:127.0.0.1:${GUEST_USBIP_PORT}`;
const DIST = fileURLToPath(new URL('../../dist', import.meta.url));
const POSITION = 3;
// linux/input-event-codes.h.
const [VOLUME_UP, BUTTON_A, BUTTON_START, HAT_X] = [115, 304, 315, 16];

const poll = (look) => expect.poll(look, { timeout: 60_000 });
const bluez = (path, ...call) =>
  `dbus-send --system --print-reply --reply-timeout=60000 --dest=org.bluez /org/bluez/hci0${path} ${call.join(' ')}`;
const pathOf = (server) => `/dev_${server.address.host.replaceAll(':', '_')}`;

/** BlueZ has hci0, and hci1 is left off. */
async function startBluez() {
  const vm = await bootVm(['hci_vhci', 'uhid', 'hid-generic', 'evdev', 'algif_hash', 'algif_skcipher', 'cmac', 'ecb']);
  // The kernel gives a new adapter two seconds to answer. A search for cipher modules or a busy machine can miss that.
  await vm.sh('mount -t tmpfs tmpfs /tmp; mkdir /run/dbus; btvirt --version; echo >/proc/sys/kernel/modprobe');
  await vm.once(`
    btvirt -s -L -l2 >btvirt.log 2>&1 &
    for try in $(seq 25); do [ "$(hciconfig | grep -c 'ACL MTU: [1-9]')" = 2 ] && exit 0; sleep 0.1; done
    kill $!; wait; false`);
  await vm.sh(`
    echo /sbin/modprobe >/proc/sys/kernel/modprobe
    socat -t 0 TCP-LISTEN:3240,fork,nodelay UNIX-CONNECT:/tmp/bt-server-le,shut-close >socat.log 2>&1 &
    dbus-daemon --system --fork
    printf '[Policy]\\nAutoEnable=false\\n' >main.conf
    /usr/libexec/bluetooth/bluetoothd -n -f main.conf >bluetoothd.log 2>&1 &`);
  for (const name of ['Powered', 'Pairable'])
    await vm.once(
      bluez('', `org.freedesktop.DBus.Properties.Set string:org.bluez.Adapter1 string:${name} variant:boolean:true`),
    );
  // BlueZ pairs only where an agent could ask the user.
  await vm.sh('sleep 600 | bluetoothctl --agent NoInputNoOutput >agent.log 2>&1 &');
  await vm.once('grep -q "Agent registered" agent.log');
  return vm;
}

/** Gives what BlueZ knows of each server. btvirt sends an advertisement only once, so one that is missed starts again. */
async function scan(vm, servers) {
  await vm.sh('bluetoothctl --timeout 300 scan le >scan.log 2>&1 & echo $! >scan.pid');
  const known = [];
  for (const server of servers) {
    const look = async () => {
      const found = await vm.run(
        bluez(pathOf(server), 'org.freedesktop.DBus.Properties.GetAll string:org.bluez.Device1'),
      );
      if (found.status === 0) return found.stdout.replace(/\s+/g, ' ');
      await server.disconnect();
      await server.start();
    };
    known.push(await until(look, 90_000));
  }
  await vm.sh('kill $(cat scan.pid)');
  return known;
}

async function paired(vm, rig, server) {
  // btvirt mixes up the data of two links on one adapter.
  for (const other of rig.engine.servers.filter(({ peers }) => peers.size > 0)) await other.close();
  const call = (method) => bluez(pathOf(server), `org.bluez.Device1.${method}`);
  await vm.sh(`${call('Pair')}; ${call('Connect')}`);
  const { events } = await watchInput(vm, server.params.device_name);
  await until(() => eventsOf(rig, `${server.protocol}_attached`).length > 0);
  return {
    events,
    changes: async (type) => (await events(type)).map(({ code, value }) => `${code}=${value}`),
    send: (...actions) => actions.map((action) => server.broadcast(action)),
  };
}

test('BlueZ takes our input devices, and our central runs on an HCI socket', { timeout: VM_TEST_MS }, async () => {
  const vm = await startBluez();
  const rig = testEngine();
  const open = async (name, params = { start_delay_ms: 0, report_gap_ms: 20 }) =>
    (await rig.serve({ protocol: `bluetooth_ble_${name}`, startup_params: { hci, ...params } })).server;
  const servers = [await open('beacon', { major: 1, minor: 2 })];
  for (const name of ['keyboard', 'mouse', 'remote', 'gamepad']) servers.push(await open(name));
  const known = await scan(vm, servers);
  expect(known[0]).toMatch(/ManufacturerData.*uint16 76 .*02 15 6e 65 74 67 65 74 .*00 01 00 02 c5/);
  expect(known[1]).toContain('input-keyboard');

  const keyboard = await paired(vm, rig, servers[1]);
  keyboard.send({ type: 'type_text', text: 'Hello, BlueZ!\n' });
  await poll(async () => typedBy(await keyboard.events(KEY))).toBe('Hello, BlueZ!\n');
  expect(eventsOf(rig, 'bluetooth_ble_keyboard_paired')).toMatchObject([{ method: 'secure_connections' }]);
  await vm.sh('for light in /sys/class/leds/*capslock; do echo 1 >$light/brightness; done');
  await poll(() => eventsOf(rig, 'bluetooth_ble_keyboard_leds_changed')).toMatchObject([{ caps_lock: true }]);

  const mouse = await paired(vm, rig, servers[2]);
  mouse.send({ type: 'move_mouse', x: 5, y: -7 }, { type: 'click_mouse' });
  await poll(() => mouse.changes(KEY)).toEqual([`${LEFT_BUTTON}=1`, `${LEFT_BUTTON}=0`]);
  expect(await mouse.changes(MOTION)).toEqual(['0=5', '1=-7']);

  const remote = await paired(vm, rig, servers[3]);
  remote.send({ type: 'press_button', button: 'volume_up' });
  await poll(() => remote.changes(KEY)).toEqual([`${VOLUME_UP}=1`, `${VOLUME_UP}=0`]);

  const gamepad = await paired(vm, rig, servers[4]);
  gamepad.send(
    { type: 'move_stick', x: -1, y: 0 },
    { type: 'hold_pad', direction: 'right' },
    { type: 'hold_buttons', buttons: ['a', 'start'] },
  );
  await poll(() => gamepad.changes(KEY)).toEqual([`${BUTTON_A}=1`, `${BUTTON_START}=1`]);
  expect(await gamepad.changes(POSITION)).toEqual(['0=-127', `${HAT_X}=1`]);

  await open('heart_rate', { bpm: 72 });
  const steps = [
    { type: 'connect', device: 'netget heart rate' },
    { type: 'pair' },
    { type: 'subscribe', characteristic: 'heart_rate_measurement', count: 1 },
  ];
  const netget = `${process.execPath} ${DIST}/cli/netget.cjs --no-model`;
  const document = { actions: [{ type: 'open_client', protocol: 'bluetooth_ble', remote_addr: 'hci1', steps }] };
  const out = await vm.sh(`echo '${JSON.stringify(document)}' >central.json; ${netget} --load central.json`);
  expect(out).toContain('heart_rate_measurement: bpm=72\n');

  const opening = `
    const { openHci } = await import("${DIST}/transport/hci.js");
    const open = (name) => openHci(name).catch(({ message }) => console.log(message));
    await open("hci0");
    await open("hci7");
    process.setuid(65534);
    await open("hci1");`;
  expect((await vm.sh(`${process.execPath} --input-type=module -e '${opening}'`)).trim().split('\n')).toEqual([
    expect.stringMatching(/^hci0 is in use.*btmgmt --index 0 power off/),
    expect.stringMatching(/^There is no Bluetooth adapter hci7/),
    expect.stringMatching(/^hci1 needs the privilege CAP_NET_ADMIN/),
  ]);
});
