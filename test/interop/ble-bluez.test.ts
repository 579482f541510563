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
const NETGET = `${process.execPath} ${fileURLToPath(new URL('../../dist/cli/netget.cjs', import.meta.url))}`;
const POSITION = 3;
// linux/input-event-codes.h.
const [VOLUME_UP, BUTTON_A, BUTTON_START, HAT_X] = [115, 304, 315, 16];

async function startBluez() {
  const vm = await bootVm(['hci_vhci', 'uhid', 'hid-generic', 'evdev', 'algif_hash', 'algif_skcipher', 'cmac', 'ecb']);
  await vm.sh('mount -t tmpfs tmpfs /tmp; mkdir /run/dbus; btvirt --version');
  // The kernel gives a new adapter two seconds to answer, and a busy machine can miss that.
  await vm.once(`
    chrt -f 60 btvirt -s -L -l2 >btvirt.log 2>&1 &
    for try in $(seq 50); do [ "$(hciconfig | grep -c 'ACL MTU: [1-9]')" = 2 ] && exit 0; sleep 0.1; done
    kill $!; wait; false`);
  await vm.sh(`
    socat TCP-LISTEN:3240,fork,nodelay UNIX-CONNECT:/tmp/bt-server-le >socat.log 2>&1 &
    dbus-daemon --system --fork
    printf '[Policy]\\nAutoEnable=false\\n' >main.conf
    /usr/libexec/bluetooth/bluetoothd -n -f main.conf >bluetoothd.log 2>&1 &`);
  const busctl = (path, ...call) =>
    `dbus-send --system --print-reply --reply-timeout=60000 --dest=org.bluez /org/bluez/hci0${path} ${call.join(' ')}`;
  const set = (name) => busctl('', 'org.freedesktop.DBus.Properties.Set string:org.bluez.Adapter1', `string:${name} variant:boolean:true`);
  await vm.once(set('Powered'));
  await vm.sh(`${set('Pairable')}; bluetoothctl --timeout 600 scan le >scan.log 2>&1 &`.replace('bluetoothctl', 'bluetoothctl'));
  return { vm, busctl };
}

test('BlueZ pairs with our input devices, and our central runs on an HCI socket', { timeout: VM_TEST_MS }, async () => {
  const t0 = Date.now(); const lap = (x) => console.log(x, Date.now() - t0);
  const { vm, busctl } = await startBluez();
  lap('bluez');
  const rig = testEngine();

  async function paired(name) {
    const startup_params = { hci, start_delay_ms: 0, report_gap_ms: 20 };
    const { server } = await rig.serve({ protocol: `bluetooth_ble_${name}`, startup_params });
    const call = (method) => busctl(`/dev_${server.address.host.replaceAll(':', '_')}`, `org.bluez.Device1.${method}`);
    await vm.once(`grep -q '${server.address.host} netget ${name}' scan.log || { cat *.log; false; }`);
    await vm.sh(`${call('Pair')}; ${call('Connect')}`);
    const { node, events } = await watchInput(vm, `netget ${name}`);
    await until(() => eventsOf(rig, `bluetooth_ble_${name}_attached`).length > 0);
    lap(name);
    const changes = async (type) => (await events(type)).map(({ code, value }) => [code, value]);
    return { server, node, events, changes, call };
  }

  const keyboard = await paired('keyboard');
  keyboard.server.broadcast({ type: 'type_text', text: 'Hello, BlueZ!\n' });
  await expect.poll(async () => typedBy(await keyboard.events(KEY)), { timeout: 60_000 }).toBe('Hello, BlueZ!\n');
  expect(eventsOf(rig, 'bluetooth_ble_keyboard_paired')).toMatchObject([{ method: 'secure_connections' }]);
  await vm.sh(`echo 1 >$(echo /sys/class/leds/*capslock)/brightness`);
  expect(await until(() => eventsOf(rig, 'bluetooth_ble_keyboard_leds_changed')[0])).toMatchObject({ caps_lock: true });
  await keyboard.server.close();

  const poll = (look) => expect.poll(look, { timeout: 60_000 });
  const mouse = await paired('mouse');
  mouse.server.broadcast({ type: 'move_mouse', x: 5, y: -7 });
  mouse.server.broadcast({ type: 'click_mouse' });
  await poll(() => mouse.changes(KEY)).toEqual([[LEFT_BUTTON, 1], [LEFT_BUTTON, 0]]);
  expect(await mouse.changes(MOTION)).toEqual([[0, 5], [1, -7]]);
  await mouse.server.close();

  const remote = await paired('remote');
  remote.server.broadcast({ type: 'press_button', button: 'volume_up' });
  await poll(() => remote.changes(KEY)).toEqual([[VOLUME_UP, 1], [VOLUME_UP, 0]]);
  await remote.server.close();

  const gamepad = await paired('gamepad');
  gamepad.server.broadcast({ type: 'move_stick', x: -1, y: 0 });
  gamepad.server.broadcast({ type: 'hold_pad', direction: 'right' });
  gamepad.server.broadcast({ type: 'hold_buttons', buttons: ['a', 'start'] });
  await poll(() => gamepad.changes(KEY)).toEqual([[BUTTON_A, 1], [BUTTON_START, 1]]);
  expect(await gamepad.changes(POSITION)).toEqual([[0, -127], [HAT_X, 1]]);
  await gamepad.server.close();

  await rig.serve({ protocol: 'bluetooth_ble_heart_rate', startup_params: { hci, bpm: 72 } });
  const steps = [
    { type: 'connect', device: 'netget heart rate' },
    { type: 'pair' },
    { type: 'subscribe', characteristic: 'heart_rate_measurement', count: 1 },
  ];
  const script = `
    import { Netget } from '${fileURLToPath(new URL('../../dist/index.js', import.meta.url))}';`;
  const document = { actions: [{ type: 'open_client', protocol: 'bluetooth_ble', remote_addr: 'hci1', steps }] };
  const out = await vm.sh(`echo '${JSON.stringify(document)}' >central.json; ${NETGET} --no-model --load central.json`);
  lap('node');
  expect(out).toContain('heart_rate_measurement: bpm=72\n');
  console.log((await vm.run(`${NETGET} --no-model a BLE battery on hci0; `)).stdout); lap('busy');
  console.log((await vm.run(`${NETGET} --no-model a BLE battery on hci7; `)).stdout); lap('busy');
  console.log((await vm.run(`setpriv --bounding-set -net_admin ${NETGET} --no-model a BLE battery on hci1; `)).stdout); lap('busy');
});
