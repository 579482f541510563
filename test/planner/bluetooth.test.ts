// Planning opens nothing, so the adapters that these sentences name are never touched.
import { expect, test } from 'vitest';
import { readHints } from '../../src/planner/hints.ts';
import { plan } from '../../src/planner/planner.ts';
import { testLog, testModel } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

async function planned(sentence, ...replies) {
  const ollama = replies.length > 0 && (await fakeOllama(() => replies.shift()));
  const model = ollama ? async () => testModel({ ollamaUrl: ollama.url }) : undefined;
  return (await plan(sentence, { log: testLog().log, signal: new AbortController().signal, model }))[0];
}

test.for([
  ['a heart rate monitor at 72 bpm on hci0', '_heart_rate', { bpm: 72 }],
  ['Be a Bluetooth LE heart rate monitor called "Chest 1" on hci0', '_heart_rate', { device_name: 'Chest 1' }],
  ['a thermometer at 37.2 degrees over Bluetooth on hci0', '_thermometer', { celsius: 37.2 }],
  ['a bathroom scale showing 150 lb using adapter hci0', '_weight_scale', { kg: 68.039 }],
  ['a cycling sensor at 20 mph and 90 rpm on hci0', '_cycling', { speed_kmh: 32.19, cadence_rpm: 90 }],
  ['a BLE keyboard on /dev/ttyACM9 at 1000000 baud', '_keyboard', { hci: '/dev/ttyACM9', baud_rate: 1_000_000 }],
  ['a remote control on tcp:127.0.0.1:9001', '_remote', { hci: 'tcp:127.0.0.1:9001' }],
  ['a beacon for https://example.org on hci0', '_beacon', { url: 'https://example.org' }],
  ['an iBeacon with major 1 and minor 2 on hci0', '_beacon', { major: 1, minor: 2 }],
  ['a file server on hci0', '_file_transfer', {}],
  ['a GATT server on hci0', '', {}],
  [
    'a BLE device with the battery and environmental sensing services on hci0',
    '',
    { services: [{ name: 'battery' }, { name: 'environmental_sensing' }] },
  ],
])('"%s" needs no model', async ([sentence, profile, params]) => {
  expect(await planned(sentence)).toEqual({
    type: 'open_server',
    protocol: `bluetooth_ble${profile}`,
    startup_params: { hci: 'hci0', ...params },
  });
});

test.for(['a BLE client on hci1', 'scan for BLE devices on hci1', 'connect to the heart rate monitor via hci1'])(
  '"%s" is the central',
  (sentence) => {
    const protocol = { entry: { name: 'bluetooth_ble' } };
    expect(readHints(sentence)).toMatchObject({ role: 'client', protocol, remote: 'hci1' });
  },
);

test.for([
  ['a heart rate monitor dashboard website', 'http'],
  ['a website that sells Bluetooth keyboards', 'http'],
  ['a thermometer that answers over TCP', 'tcp'],
  ['a battery of tests, a remote control and a scale', undefined],
  ['a USB keyboard', 'usb_keyboard'],
])('"%s" is not Bluetooth', ([sentence, name]) => {
  expect(readHints(sentence).protocol?.entry?.name).toBe(name);
});

test.for(['a BLE keyboard', 'scan for BLE devices'])('"%s" is given no controller', async (sentence) => {
  await expect(planned(sentence)).rejects.toThrow(/Name the Bluetooth controller/);
});

test('a scan needs no model', async () => {
  const client = { type: 'open_client', protocol: 'bluetooth_ble', remote_addr: 'hci1' };
  expect(await planned('scan for BLE devices on hci1')).toEqual(client);
});

test('the ends of a range are left for the model', async () => {
  await expect(planned('a heart rate monitor on hci0 that goes from 60 bpm to 90 bpm')).rejects.toThrow(
    /needs a model/,
  );
});

test('a reading that is due by the clock becomes a task, and not the first reading', async () => {
  const set = { type: 'set_heart_rate', bpm: 150 };
  const reply = { rules: [], tasks: [{ after_secs: 30, do: [set] }] };
  const action = await planned('a heart rate monitor at 60 bpm on hci0. After 30 seconds report 150 bpm', reply);
  expect(action).toMatchObject({ startup_params: { bpm: 60 }, scheduled_tasks: [{ delay_secs: 30, actions: [set] }] });
  const alone = await planned('a heart rate monitor on hci0. After 30 seconds report 150 bpm', reply);
  expect(alone.startup_params).toEqual({ hci: 'hci0' });
});

test('a model writes what a keyboard types', async () => {
  const type = { type: 'type_text', text: 'good morning' };
  const reply = { rules: [{ event: 'bluetooth_ble_keyboard_attached', when: {}, do: [type] }] };
  expect(await planned('a BLE keyboard on hci0 that types "good morning"', reply)).toMatchObject({
    protocol: 'bluetooth_ble_keyboard',
    event_handlers: [{ handler: { actions: [type] } }],
  });
});

const lamp = [{ name: 'lamp', characteristics: [{ uuid: 'aa01', properties: ['read', 'write'], value: 'off' }] }];
const LAMP =
  'a BLE device on hci0 with a lamp service whose characteristic aa01 can be read and written and holds "off"';

test('a model writes the services that a sentence describes, and is told what is wrong with them', async () => {
  const action = await planned(LAMP, { services: [{ uuid: 'lamp' }] }, { services: lamp });
  expect(action).toEqual({
    type: 'open_server',
    protocol: 'bluetooth_ble',
    startup_params: { hci: 'hci0', services: lamp },
  });
});

test('and then the rules, where the sentence says how to behave', async () => {
  const refuse = { type: 'send_att_error', error: 'value_not_allowed' };
  const rules = [{ event: 'bluetooth_ble_write', when: { characteristic: 'aa01', value: 'off' }, do: [refuse] }];
  expect(await planned(`${LAMP}. Refuse a write of "off"`, { services: lamp }, { rules })).toMatchObject({
    startup_params: { services: lamp },
    event_handlers: [{ event_pattern: 'bluetooth_ble_write', handler: { actions: [refuse] } }],
  });
});
