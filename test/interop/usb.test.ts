// The Linux kernel takes our devices, and our client takes the kernel's.
import { expect, test } from 'vitest';
import { rule, script, testEngine } from '../support/engine.ts';
import { until } from '../support/waiting.ts';
import { ALL_BYTES, eventsOf } from './peers.ts';
import { bootVm, GUEST_USBIP_PORT, VM_HOST, VM_TEST_MS } from './vm.ts';
import {
  ALT,
  CTRL,
  ENTER,
  F5,
  KEY,
  LEFT_BUTTON,
  MOTION,
  PRINTABLE,
  RIGHT_BUTTON,
  typedBy,
  WHEEL,
  watchInput,
} from './vm-input.ts';

async function keyboard(vm, rig, push) {
  const event_handlers = [
    rule('usb_keyboard_leds_changed', { caps_lock: true }, { type: 'press_keys', keys: 'Ctrl+Alt+t' }),
  ];
  const startup_params = { usb_id: '1209:000a', product: 'Tästatur', report_gap_ms: 10 };
  const { port, id } = await rig.serve({ protocol: 'usb_keyboard', startup_params, event_handlers });
  expect(await vm.sh(`usbip --tcp-port ${port} list -r ${VM_HOST}`)).toMatch(/1-1:.*\(1209:000a\).*\(03\/01\/01\)/s);
  await vm.attach(port);
  const { node, events } = await watchInput(vm, 'NetGet Tästatur');
  await push(id, { type: 'type_text', text: `${PRINTABLE}aa` }, { type: 'press_keys', keys: 'f5' });
  await push(id, { type: 'press_keys', keys: 'enter' });
  const downs = async () => (await events(KEY)).filter(({ value }) => value === 1).map(({ code }) => code);
  await until(async () => (await downs()).includes(ENTER));
  expect(typedBy(await events(KEY))).toBe(`${PRINTABLE}aa\n`);
  expect((await downs()).at(-2)).toBe(F5);

  await vm.sh(`echo 1 >$(echo /sys/class/input/${node}/device/*capslock/brightness)`);
  await until(async () => (await downs()).at(-2) === ALT);
  expect((await downs()).slice(-3)).toEqual([CTRL, ALT, 20]);
  expect(eventsOf(rig, 'usb_keyboard_leds_changed')).toEqual([
    { caps_lock: true, num_lock: false, scroll_lock: false },
  ]);
}

async function mouse(vm, rig) {
  const steps = [
    { type: 'move_mouse', x: 1000, y: -333 },
    { type: 'click_mouse', button: 'right', count: 2 },
    { type: 'drag_mouse', x: -1, y: 0 },
    { type: 'scroll_mouse', notches: 3 },
  ];
  const event_handlers = [rule('usb_mouse_attached', undefined, ...steps)];
  await vm.attach((await rig.serve({ protocol: 'usb_mouse', event_handlers })).port);
  const { events } = await watchInput(vm, 'NetGet Mouse');
  const total = async (axis) =>
    (await events(MOTION)).reduce((sum, { code, value }) => sum + (code === axis ? value : 0), 0);
  await until(() => total(WHEEL));
  expect([await total(0), await total(1), await total(WHEEL)]).toEqual([999, -333, -3]);
  expect((await events(KEY)).map(({ code, value }) => [code, value])).toEqual(
    [RIGHT_BUTTON, RIGHT_BUTTON, LEFT_BUTTON].flatMap((code) => [1, 0].map((value) => [code, value])),
  );
}

async function serial(vm, rig) {
  const upper = "function handle(type, event) { return [{type: 'send_serial_data', data: event.data.toUpperCase()}]; }";
  const event_handlers = [
    rule('usb_serial_data_received', { text: 'AT' }, { type: 'send_serial_data', data: 'OK\n' }),
    script('usb_serial_data_received', undefined, upper),
  ];
  await vm.attach((await rig.serve({ protocol: 'usb_serial', event_handlers })).port);
  const open = (node) => `test -c ${node}; exec 3<>${node}; stty 57600 raw -echo <&3`;
  await vm.once('test -c /dev/ttyACM0');
  const talk = `${open('/dev/ttyACM0')}; printf A >&3; printf 'T\\r' >&3; printf '\\none\\ntwo\\n' >&3; head -n 3 <&3`;
  expect(await vm.sh(talk)).toBe('OK\nONE\nTWO\n');
  expect(eventsOf(rig, 'usb_serial_opened')).toHaveLength(1);
  expect(eventsOf(rig, 'usb_serial_settings_changed')).toEqual([
    { baud_rate: 57_600, data_bits: 8, parity: 'none', stop_bits: 1 },
  ]);

  const echo = [rule('usb_serial_data_received', undefined, { type: 'send_serial_data', data: '{{event.data}}' })];
  const sent = Buffer.concat(Array(200).fill(ALL_BYTES));
  await vm.attach(
    (await rig.serve({ protocol: 'usb_serial', startup_params: { lines: false }, event_handlers: echo })).port,
  );
  await vm.once('test -c /dev/ttyACM1');
  const pour = `for n in $(seq 200); do echo ${ALL_BYTES.toString('hex')}; done | busybox xxd -r -p >&3 &`;
  const { bytes } = await vm.run(`${open('/dev/ttyACM1')}; ${pour} head -c ${sent.length} <&3`);
  expect(bytes.equals(sent)).toBe(true);
}

/** The kernel's own serial and HID gadgets, as one device behind usbipd. */
const GADGET = `modprobe -a usbip-vudc usb_f_acm usb_f_hid; mount -t configfs none /sys/kernel/config
  mkdir /sys/kernel/config/usb_gadget/g; cd /sys/kernel/config/usb_gadget/g
  echo 0x1d6b >idVendor; echo 0x0104 >idProduct
  mkdir strings/0x409 configs/c.1 functions/acm.0 functions/hid.0; echo Gadget >strings/0x409/product
  echo 4 >functions/hid.0/report_length
  echo 0600ff0901a101150026ff00750895040901810209019102c0 | busybox xxd -r -p >functions/hid.0/report_desc
  ln -s functions/acm.0 functions/hid.0 configs/c.1/; echo usbip-vudc.0 >UDC
  usbipd --device -4 >/dev/null 2>&1 &`;

async function client(vm, rig) {
  await vm.sh(GADGET);
  await vm.once('usbip list -r 127.0.0.1');
  const remote_addr = `127.0.0.1:${GUEST_USBIP_PORT}`;
  const steps = [{ type: 'list_usb_devices' }, { type: 'import_usb_device', bus_id: 'usbip-vudc.0' }];
  const host = await rig.connect({ protocol: 'usb', remote_addr, steps });
  expect(host.failure).toBeUndefined();
  expect(rig.printed()).toMatch(/^usbip-vudc.0: 1d6b:0104.*\n.*communications, CDC data, HID\n {2}product: "Gadget"/);
  const { endpoints } = eventsOf(rig, 'usb_device_imported')[0];
  const [hidIn, hidOut] = endpoints.slice(-2).map(({ number }) => number);
  const transfer = async (step) => {
    await host.send(step);
    return eventsOf(rig, 'usb_transfer_completed').at(-1);
  };

  await vm.sh('exec 3<>/dev/ttyGS0; stty raw -echo <&3; (read line <&3; echo "got $line" >&3; exec sleep 600) &');
  expect(await transfer({ type: 'send_usb_data', data: 'bulk\n' })).toMatchObject({ status: 'ok', length: 5 });
  expect(await transfer({ type: 'read_usb_data' })).toMatchObject({ data: 'got bulk\n' });
  await transfer({ type: 'send_usb_data', endpoint: hidOut, data: '01020304', encoding: 'hex' });
  await vm.sh('head -c 4 /dev/hidg0 >report; cat report >/dev/hidg0');
  expect(await transfer({ type: 'read_usb_data', endpoint: hidIn })).toMatchObject({ data: '01020304' });
  const status = { type: 'send_usb_control', request_type: 0x80, request: 6, length: 18 };
  expect((await transfer({ ...status, value: 0x100 })).data.slice(16, 24)).toBe('6b1d0401');
  expect(await transfer({ ...status, value: 0x7700 })).toMatchObject({ status: 'stall' });

  const absent = await rig.connect({ protocol: 'usb', remote_addr, steps: [{ type: 'import_usb_device' }] });
  expect(absent.failure.message).toMatch(/does not give the device 1-1/);
}

test('Linux uses our keyboard, mouse and serial port, and our client its gadgets', {
  timeout: VM_TEST_MS,
}, async () => {
  const vm = await bootVm(['vhci-hcd', 'usbhid', 'hid-generic', 'evdev', 'cdc-acm']);
  const rig = testEngine();
  const push = (id, ...actions) => {
    const [connection_id] = [...rig.engine.servers.find((server) => server.id === id).peers.keys()].slice(-1);
    return rig.apply(...actions.map((action) => ({ type: 'send_to_peer', server_id: id, connection_id, action })));
  };
  await keyboard(vm, rig, push);
  await mouse(vm, rig);
  await serial(vm, rig);
  await vm.detach();
  await until(() => rig.engine.servers.every(({ peers }) => peers.size === 0));
  await client(vm, rig);
  expect(rig.lines.filter((line) => line.includes('the connection failed'))).toEqual([]);
});
