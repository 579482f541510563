// Each profile with Bumble as the central. Where Bumble has no decoder, the bytes are those of the profile's specification.
import { expect, test } from 'vitest';
import { plan } from '../../src/planner/planner.ts';
import { rule } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { useBumble } from './bumble.ts';
import { eventsOf } from './peers.ts';

const onAir = useBumble();
const hex = (text) => Buffer.from(text).toString('hex');
const UART = (digit) => `6e40000${digit}-b5a3-f393-e0a9-e50e24dcca9e`;

/** Plans the sentence with no model. */
async function device(sentence, { startup_params, ...fields } = {}, connects = true) {
  const rig = await onAir();
  const options = { log: rig.log, signal: new AbortController().signal };
  const [planned] = await plan(`${sentence} on ${await rig.controller()}`, options);
  const params = { ...planned.startup_params, advertising_interval_ms: 20, ...startup_params };
  const server = await rig.peripheral(planned.protocol, { startup_params: params, ...fields });
  if (connects) await rig.py('await air.connect()');
  return { ...rig, server };
}

test('heart rate', async () => {
  const rig = await device('a heart rate monitor at 72 bpm', { startup_params: { interval_secs: 0.05 } });
  const first = await rig.py(`
    heart = air.peer.create_service_proxy(HeartRateServiceProxy)
    air.values = await air.watch(heart.heart_rate_measurement)
    return [[one.heart_rate for one in await take(air.values, 3)], (await heart.body_sensor_location.read_value()).name]`);
  expect(first).toEqual([[72, 72, 72], 'CHEST']);
  rig.server.broadcast({ type: 'set_heart_rate', bpm: 300 });
  expect(await rig.py('while (bpm := (await air.values.get()).heart_rate) == 72: pass\nreturn bpm')).toBe(300);
});

test('an update of its parameters keeps the address', async () => {
  const rig = await device('a BLE battery at 85%');
  await rig.apply({ type: 'update_server', server_id: rig.server.id, startup_params: { percent: 12 } });
  const again = await rig.py("await air.connect(); return [str(air.advertisement.address), await air.read('2A19')]");
  expect(again).toEqual([rig.server.address.host, '0c']);
});

test('battery', async () => {
  const rig = await device('a BLE battery at 85%');
  await rig.py(`
    air.level = air.peer.create_service_proxy(BatteryServiceProxy).battery_level
    air.values = await air.watch(air.level)`);
  expect(await rig.py('return await air.values.get()')).toBe(85);
  rig.server.broadcast({ type: 'set_battery_level', percent: 9 });
  expect(await rig.py('return [await air.values.get(), await air.level.read_value()]')).toEqual([9, 9]);
  expect(() => rig.server.broadcast({ type: 'set_battery_level', percent: 101 })).toThrow(/percent/);
});

test.for([
  // 3700 with an exponent of -2.
  ['a thermometer that reads 98.6 F', '1809', { '2A1C': '00740e00fe' }, { '2A1D': '02' }],
  // 14,500 steps of 5 g.
  ['a weight scale showing 72.5 kg', '181D', { '2A9D': '00a438' }, { '2A9E': '38000000' }],
  // 3.5 m/s in 256ths, and running.
  ['a foot pod at 12.6 km/h and 170 spm', '1814', { '2A53': '048003aa' }, { '2A54': '0400' }],
  [
    'an environmental sensor at -5.25 degrees, 40% humidity and 990 hPa',
    '181A',
    { '2A6E': 'f3fd', '2A6F': 'a00f' },
    { '2A6E': 'f3fd', '2A6D': '301b0f00' },
  ],
])('%s', async ([sentence, service, sent, read]) => {
  const rig = await device(sentence);
  const advertised = 'air.advertisement.data.get(AdvertisingData.INCOMPLETE_LIST_OF_16_BIT_SERVICE_CLASS_UUIDS)';
  expect(await rig.py(`return ${advertised}[0].to_hex_str()`)).toBe(service);
  for (const [uuid, value] of Object.entries(sent))
    expect(await rig.py(`return await (await air.watch('${uuid}')).get()`)).toBe(value);
  for (const [uuid, value] of Object.entries(read))
    expect(await rig.py(`return await air.read('${uuid}')`)).toBe(value);
});

test('cycling: a collector works out the speed and the cadence, and sets the count', async () => {
  const rig = await device('a cycling sensor at 72 km/h and 300 rpm', { startup_params: { interval_secs: 0.05 } });
  const [kmh, rpm, early, replies, count] = await rig.py(`
    values = await air.watch('2A5B')
    async def after(turns):
      while (one := struct.unpack('<BIHHH', await values.get()))[3] < turns: pass
      return one
    a = await after(1)
    b = await after(a[3] + 3)
    rate = lambda at: (b[at] - a[at]) * 1024 / ((b[at + 1] - a[at + 1]) % 65536)
    control = air.find('2A55')
    early = await refusal(control.write_value(b'\\x04', with_response=True))
    replies = await air.watch(control)
    for request in (b'\\x04', b'\\x01', struct.pack('<BI', 1, 1000000)):
      await control.write_value(request, with_response=True)
    while (count := (await after(0))[1]) < 1000000: pass
    return [rate(1) * 2.105 * 3.6, rate(3) * 60, early, await take(replies, 3), count]`);
  expect([Math.round(kmh), Math.round(rpm / 2) * 2]).toEqual([72, 300]);
  expect([early, replies, Math.floor(count / 1000)]).toEqual([0x81, ['100402', '100103', '100101'], 1000]);
});

test('proximity', async () => {
  const rig = await device('a key finder at -8 dBm');
  const results = await rig.py(`
    await air.find('2A06', 1).write_value(b'\\x02')
    await air.find('2A06', 0).write_value(b'\\x01', with_response=True)
    results = [await air.read('2A07'), await refusal(air.find('2A06').write_value(b'\\x03', with_response=True)), await air.read('2A06')]
    await air.connection.disconnect(reason=hci.HCI_CONNECTION_TIMEOUT_ERROR)
    return results`);
  expect(results).toEqual(['f8', 0x13, '01']);
  expect(eventsOf(rig, 'bluetooth_ble_proximity_alert')).toEqual([
    { level: 'high', when: 'now' },
    { level: 'mild', when: 'link_loss' },
  ]);
  expect(await until(() => eventsOf(rig, 'bluetooth_ble_proximity_link_lost')[0])).toEqual({ level: 'mild' });
});

test('data stream: a long reply comes whole and in order', async () => {
  const long = Array.from({ length: 1000 }, (_, at) => at).join();
  const rig = await device('a BLE UART', {
    event_handlers: [
      rule('bluetooth_ble_data_stream_opened', undefined, { type: 'send_data', data: 'hello ' }),
      rule('bluetooth_ble_data_stream_received', { data: '00ff' }, { type: 'send_data', data: long }),
    ],
  });
  expect(() => rig.server.broadcast({ type: 'send_data', data: 'early' })).toThrow(/No central has subscribed/);
  const got = await rig.py(`
    values = await air.watch('${UART(3)}')
    got = await values.get()
    await air.find('${UART(2)}').write_value(b'\\x00\\xff')
    while len(got) < ${long.length + 6}: got += await values.get()
    return got.decode()`);
  expect(got).toBe(`hello ${long}`);
});

test.for([
  [
    'an iBeacon with UUID e2c56db5-dffb-48d2-b060-d0f5a71096e0, major 1 and minor 258',
    '1aff4c000215e2c56db5dffb48d2b060d0f5a71096e000010102c5',
  ],
  [
    'an Eddystone beacon that advertises https://www.example.com/a',
    `0303aafe0f16aafe10ee01${hex('example')}00${hex('a')}`,
  ],
  [
    'a beacon with namespace 00112233445566778899 and instance aabbccddeeff',
    '0303aafe1716aafe00ee00112233445566778899aabbccddeeff0000',
  ],
])('%s', async ([sentence, data]) => {
  const rig = await device(sentence, {}, false);
  expect(await rig.py('return (await air.heard()).data_bytes[:31]')).toMatch(new RegExp(`^020106${data}`));
  expect(await rig.py('return air.controllers[0].le_legacy_advertiser.advertising_type')).toBe(3);
  rig.server.broadcast({ type: 'advertise_eddystone_telemetry', battery_mv: 3000, celsius: -1.5 });
  await rig.py("await air.heard(lambda one: '1116aafe20000bb8fe80' in one.data_bytes.hex())");
});

const NONE = '0000000000000000';

test.for([
  ['keyboard', 0x3c1, [{ type: 'type_text', text: 'Hi' }], ['02000b0000000000', NONE, '00000c0000000000', NONE]],
  [
    'mouse',
    0x3c2,
    [{ type: 'move_mouse', x: -3, y: 4 }, { type: 'click_mouse' }],
    ['00fd0400', '01000000', '00000000'],
  ],
  [
    'presenter',
    0x3ca,
    [{ type: 'next_slide' }, { type: 'blank_screen' }],
    ['00004e0000000000', NONE, '0000050000000000'],
  ],
  ['remote', 0x180, [{ type: 'press_button', button: 'home' }], ['2302', '0000']],
  [
    'gamepad',
    0x3c4,
    [
      { type: 'move_stick', x: 1, y: -1 },
      { type: 'press_buttons', buttons: ['a', 'start'] },
      { type: 'hold_pad', direction: 'left' },
    ],
    ['00007f81000008', '01087f81000008', '00007f81000008', '00007f81000006'],
  ],
])('%s: reports go only to a host that has paired', async ([name, appearance, actions, reports]) => {
  const rig = await device(`a bluetooth ${name}`, { startup_params: { start_delay_ms: 0 } });
  expect(await rig.py("return [await refusal(air.read('2A4B')), await refusal(air.watch('2A4D'))]")).toEqual([5, 5]);
  expect(() => rig.server.broadcast(actions[0])).toThrow(/No computer is using/);
  const facts = await rig.py(`
    await air.connection.pair()
    air.values = await air.watch('2A4D')
    reference = await air.find('2A4D').get_descriptor(UUID('2908')).read_value()
    return [int.from_bytes(await air.read('2A01'), 'little'), reference, (await air.read('2A4B'))[6:8]]`);
  expect(facts).toEqual([appearance, '0101', '8501']);
  for (const action of actions) rig.server.broadcast(action);
  expect(await rig.py(`return await take(air.values, ${reports.length})`)).toEqual(reports);
});

test('file transfer: files go both ways, and a refusal is a status', async () => {
  const data = scratch({ 'seed.txt': 'from the folder' });
  const refuses = rule('file_write', { path: '/no.txt' }, { type: 'file_error', error: 'denied' });
  const rig = await device('a BLE file server', { data, event_handlers: [refuses] });
  const results = await rig.py(`
    await air.connection.pair()
    await air.peer.request_mtu(185)
    raw = air.find('adaf0200-4669-6c65-5472-616e73666572')
    values, unread = await air.watch(raw), bytearray()
    async def get(size):
      while len(unread) < size: unread.extend(await values.get())
      got = bytes(unread[:size]); del unread[:size]
      return got
    reply = lambda layout: get(struct.calcsize(layout))
    async def ask(command, layout):
      for at in range(0, len(command), 182): await raw.write_value(command[at:at + 182])
      return struct.unpack(layout, await reply(layout))
    async def write(path, content):
      _, status, at, _, room = await ask(struct.pack('<BxHIQI', 0x20, len(path), 0, 10**18, len(content)) + path, '<BBxxIQI')
      while status == 1 and at < len(content):
        _, status, at, _, room = await ask(struct.pack('<BBxxII', 0x22, 1, at, room) + content[at:at + room], '<BBxxIQI')
      return status
    async def read(path):
      _, status, _, total, size = await ask(struct.pack('<BxHII', 0x10, len(path), 0, 3000) + path, '<BBxxIII')
      content = await get(size)
      while len(content) < total:
        content += await get((await ask(struct.pack('<BBxxII', 0x12, 1, len(content), 3000), '<BBxxIII'))[4])
      return content if status == 1 else None
    async def listing(path):
      entry, found = await ask(struct.pack('<BxH', 0x50, len(path)) + path, '<BBHIIIQI'), []
      while entry[3] < entry[4]:
        found.append([(await get(entry[2])).decode(), entry[5], entry[7]])
        entry = struct.unpack('<BBHIIIQI', await reply('<BBHIIIQI'))
      return found
    big = bytes(range(256)) * 20
    return [
      (await read(b'/seed.txt')).decode(),
      [await write(b'/a.bin', big), await write(b'/no.txt', b'x'), await read(b'/no.txt')],
      (await ask(struct.pack('<BxHxxxxQ', 0x40, 4, 0) + b'/sub', '<BBxxxxxxQ'))[:2],
      await ask(struct.pack('<BxHH', 0x60, 6, 6) + b'/a.bin /b.bin', '<BB'),
      await ask(struct.pack('<BxH', 0x30, 9) + b'/seed.txt', '<BB'),
      await listing(b'/'),
      await refusal(raw.write_value(b'\\x77', with_response=True)),
      await read(b'/b.bin') == big,
    ]`);
  const listing = [
    ['b.bin', 0, 5120],
    ['sub', 1, 0],
  ];
  expect(results).toEqual(['from the folder', [1, 2, null], [0x41, 1], [0x61, 1], [0x31, 1], listing, 0x13, true]);
});
