import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { rule, script } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { useBumble } from './bumble.ts';
import { eventsOf, output, PYTHON } from './peers.ts';

const onAir = useBumble();
const hex = (text) => Buffer.from(text).toString('hex');
const LONG = Array.from({ length: 100 }, (_, at) => String(at).padStart(5, '-')).join('');
const OWN = '12345678-1234-5678-1234-56789abcdef0';
const services = [
  { name: 'Battery', characteristics: [{ name: 'battery level', value: 80 }] },
  {
    uuid: OWN,
    characteristics: [
      { uuid: 'fff1', properties: ['read', 'write', 'write_without_response', 'notify'], value: LONG },
      { uuid: OWN.replace(/0$/, '1'), name: 'level', properties: ['read', 'indicate'], format: 'sint16', value: -2 },
      { uuid: 'fff3', properties: ['read', 'notify'], value: 'secret', needs_pairing: true },
    ],
  },
];

async function connected(fields = {}, params = {}) {
  const rig = await onAir();
  const startup_params = { services, advertising_interval_ms: 20, ...params };
  const server = await rig.peripheral('bluetooth_ble', { startup_params, ...fields });
  await rig.py('await air.connect()');
  return { ...rig, server };
}

describe('the peripheral, with Bumble as the central', () => {
  test('advertises, is discovered, and advertises again after each side hangs up', async () => {
    const rig = await connected({}, { device_name: 'Alpha' });
    const found = await rig.py(`
      information = air.peer.create_service_proxy(DeviceInformationServiceProxy)
      return [
        air.advertisement.data.get(AdvertisingData.COMPLETE_LOCAL_NAME),
        [uuid.to_hex_str() for uuid in air.advertisement.data.get(AdvertisingData.INCOMPLETE_LIST_OF_16_BIT_SERVICE_CLASS_UUIDS)],
        [[s.uuid.to_hex_str('-'), [int(c.properties) for c in s.characteristics]] for s in air.peer.services],
        await information.manufacturer_name.read_value(),
        [s.uuid.to_hex_str('-') for s in await air.peer.discover_service('${OWN}')],
        await air.peer.read_characteristics_by_uuid(UUID('2A00')),
        await air.read('${OWN.replace(/0$/, '1')}'),
      ]`);
    const table = [
      ['1800', [2, 2]],
      ['1801', [0x20]],
      ['180F', [0x12]],
      [OWN.toUpperCase(), [0x1e, 0x22, 0x12]],
      ['180A', [2, 2, 2]],
    ];
    expect(found).toEqual(['Alpha', ['180F'], table, 'netget', [OWN.toUpperCase()], [hex('Alpha')], 'feff']);
    await rig.py('await air.connection.disconnect(); await air.connect()');
    [...rig.server.peers.values()][0].disconnect();
    expect(await rig.py("await air.connect(); return await air.read('2A19')")).toBe('50');
    expect(eventsOf(rig, 'bluetooth_ble_disconnected')).toHaveLength(2);
  });

  test.for([23, 517])('reads and writes long values as one event each, and remembers, at an MTU of %i', async (mtu) => {
    const rig = await connected();
    const read = await rig.py(`
      await air.peer.request_mtu(${mtu})
      first = await air.read('fff1')
      await air.find('fff1').write_value(b'short', with_response=False)
      second = await air.read('fff1')
      handle, client = air.find('fff1').handle, air.peer.gatt_client
      for at in range(0, 300, 18):
        await client.send_request(att.ATT_Prepare_Write_Request(handle, at, first[::-1][at:min(at + 18, 300)]))
      await client.send_request(att.ATT_Execute_Write_Request(flags=1))
      await air.connection.disconnect()
      await air.connect()
      return [first, second, await air.read('fff1')]`);
    const written = [...LONG].reverse().join('').slice(0, 300);
    expect(read).toEqual([LONG, 'short', written].map(hex));
    expect(eventsOf(rig, 'bluetooth_ble_read')).toHaveLength(3);
    expect(eventsOf(rig, 'bluetooth_ble_write').map(({ value }) => value)).toEqual(['short', written]);
  });

  test('notifies and indicates what handlers, the operator and tasks push', async () => {
    const task = {
      task_id: 'a',
      interval_secs: 0.1,
      actions: [{ type: 'set_value', characteristic: '2a19', value: 7 }],
    };
    const rig = await connected({
      scheduled_tasks: [task],
      event_handlers: [
        rule('bluetooth_ble_write', undefined, {
          type: 'set_value',
          characteristic: 'fff1',
          value: 'got {{event.value}}',
        }),
      ],
    });
    await rig.py(`air.texts, air.levels = await air.watch('fff1'), await air.watch('${OWN.replace(/0$/, '1')}')`);
    for (const value of [1, 2, -300]) rig.server.broadcast({ type: 'set_value', characteristic: 'level', value });
    expect(() => rig.server.broadcast({ type: 'set_value', characteristic: 'level', value: 1e6 })).toThrow(/to 32767/);
    expect(() => rig.server.broadcast({ type: 'set_value', characteristic: 'other', value: 1 })).toThrow(/has: batt/);
    const heard = await rig.py(`
      await air.find('fff1').write_value(b'x', with_response=True)
      battery = await air.watch(air.peer.create_service_proxy(BatteryServiceProxy).battery_level)
      return [await air.texts.get(), await take(air.levels, 3), await battery.get()]`);
    expect(heard).toEqual([hex('got x'), ['0100', '0200', 'd4fe'], 7]);
    expect(eventsOf(rig, 'bluetooth_ble_subscribed').map((one) => one.characteristic)).toEqual([
      'fff1',
      'level',
      'battery_level',
    ]);
  });

  test('refuses when a handler fails, says nothing, or gives what does not fit, and keeps the old value', async () => {
    const rig = await connected({
      event_handlers: [
        script('bluetooth_ble_write', { value: 'a' }, 'throw new Error("broken")'),
        rule('bluetooth_ble_write', { value: 'b' }),
        rule('bluetooth_ble_write', { value: 'c' }, { type: 'send_att_error', error: 'value_not_allowed' }),
        script(
          'bluetooth_ble_read',
          { characteristic: '0x2A19' },
          "function handle() { return [{type: 'send_value', value: 'full'}]; }",
        ),
      ],
    });
    const results = await rig.py(`
      writes = [await refusal(air.find('fff1').write_value(value, with_response=True)) for value in (b'a', b'b', b'c')]
      return [writes, await refusal(air.read('2A19')), await air.read('fff1')]`);
    expect(results).toEqual([[0x0e, 0x0e, 0x13], 0x0e, hex(LONG)]);
  });

  test('gives each malformed request its error', async () => {
    const rig = await connected();
    // The value of fff1 has the handle 0x10, and its configuration the next.
    const replies = {
      '0a': '010a000004',
      '0a0100ff': '010a000004',
      '0a0000': '010a000001',
      '0affff': '010affff01',
      '0a0800': '010a080002',
      '0c1000ff01': '010c100007',
      '0402000100': '0104020001',
      '080100ffff00': '0108000004',
      '100100ffff0328': '0110010010',
      '10f000ffff0028': '0110f0000a',
      '120300aa': '0112030003',
      '12110001': '011211000d',
      '1211000200': '0112110013',
      [`121000${'00'.repeat(513)}`]: '011210000d',
      '1807': '0118000004',
      '3e': '013e000006',
    };
    for (const [request, reply] of Object.entries(replies))
      expect([request, await rig.py(`return await air.raw(4, '${request}')`)]).toEqual([request, reply]);
    await rig.py("await air.raw(4, '161000ff01aa')");
    expect(await rig.py("return await air.raw(4, '1801')")).toBe('0118100007');
    expect(await rig.py("return await air.raw(5, '7f090000')")).toBe('010902000000');
    expect(await rig.py("return await air.read('fff1')")).toBe(hex(LONG));
  });

  test.for([
    ['secure_connections', 'True'],
    ['legacy', 'False'],
  ])('pairs by %s, and keeps the bond and its subscriptions over a restart', async ([method, sc]) => {
    const rig = await connected();
    const first = await rig.py(`
      air.pairing(sc=${sc})
      refused = [await refusal(air.read('fff3')), await refusal(air.watch('fff3'))]
      await air.connection.pair()
      await air.watch('fff3')
      return [refused, await air.read('fff3')]`);
    expect(first).toEqual([[5, 5], hex('secret')]);
    await rig.server.close();
    const again = await rig.peripheral('bluetooth_ble', { startup_params: rig.server.setup.action.startup_params });
    const second = await rig.py(`
      await air.connect()
      refused = await refusal(air.read('fff3'))
      air.values = asyncio.Queue()
      air.peer.gatt_client.notification_subscribers[air.find('fff3').handle] = {air.values.put_nowait}
      await air.connection.encrypt()
      return [refused, await air.read('fff3')]`);
    expect(second).toEqual([5, hex('secret')]);
    again.broadcast({ type: 'set_value', characteristic: 'fff3', value: 'news' });
    expect(await rig.py('return await air.values.get()')).toBe(hex('news'));
    expect(eventsOf(rig, 'bluetooth_ble_paired').map((event) => event.method)).toEqual([method, 'bond']);
  });

  test('knows a bonded central behind a new private address', async () => {
    const rig = await connected();
    const read = await rig.py(`
      await air.connection.pair()
      await air.connection.disconnect()
      air.device.random_address = hci.Address.generate_private_address(air.device.irk)
      await air.device.send_command(hci.HCI_LE_Set_Random_Address_Command(random_address=air.device.random_address))
      await air.connect()
      await air.connection.encrypt()
      return await air.read('fff3')`);
    expect(read).toBe(hex('secret'));
    expect(new Set(eventsOf(rig, 'bluetooth_ble_paired').map(({ address }) => address)).size).toBe(2);
  });

  test.for([
    ['refuses', rule('bluetooth_ble_pairing_requested', undefined, { type: 'refuse_pairing' })],
    ['fails', script('bluetooth_ble_pairing_requested', undefined, 'throw new Error("broken")')],
    [
      'is for another',
      rule('bluetooth_ble_pairing_requested', { address: 'c0:00:00:00:00:01' }, { type: 'accept_pairing' }),
    ],
  ])('does not pair when the handler %s', async ([, handler]) => {
    const rig = await connected({ event_handlers: [handler] });
    const results = await rig.py("return [await refusal(air.connection.pair()), await refusal(air.read('fff3'))]");
    expect(results).toEqual([expect.stringContaining('PAIRING_NOT_SUPPORTED'), 5]);
  });

  test('refuses short keys, points off the curve and false confirm values', async () => {
    const rig = await connected();
    const smp = (pdu) => rig.py(`return await air.raw(6, '${pdu}')`);
    expect(await smp('01030009070000')).toBe('0506');
    expect(await smp('0103')).toBe('050a');
    expect(await smp(`0d${'00'.repeat(16)}`)).toBe('0507');
    expect(await smp('01030009100000')).toBe('02030009100000');
    expect(await smp(`0c${'01'.repeat(64)}`)).toBe('050b');
    expect(await smp('01030001100000')).toBe('02030001100000');
    expect(await smp(`03${'01'.repeat(16)}`)).toMatch(/^03.{32}$/);
    expect(await smp(`04${'02'.repeat(16)}`)).toBe('0504');
    expect(await rig.py("return await refusal(air.read('fff3'))")).toBe(5);
  });

  test('runs on a serial line', async () => {
    const [rig, hci] = [await onAir(), join(scratch(), 'hci.tty')];
    await rig.py(`await air.controller('pty:${hci}')`);
    await rig.peripheral('bluetooth_ble', { startup_params: { hci, baud_rate: 1_000_000, services } });
    expect(await output('stty', ['-a', '-F', hci])).toMatch(/speed 1000000 baud.* clocal crtscts/s);
    const read = "await air.connect(); await air.connection.pair(); return await air.read('fff1')";
    expect(await rig.py(read)).toBe(hex(LONG));
  });

  test('is listed by the command that it suggests', async () => {
    const rig = await onAir();
    const server = await rig.peripheral('bluetooth_ble', { startup_params: { services: [{ name: 'heart_rate' }] } });
    const [program, , address] = server.definition.tryWith(server.address, server.params, {}).split(' ');
    const second = (await rig.controller()).replace('tcp:', 'tcp-client:');
    expect(await output(join(PYTHON, '..', program), [second, address])).toContain('Heart Rate Measurement');
  });
});

describe('the central, with Bumble as the peripheral', () => {
  async function bumbleServes(more = '') {
    const rig = await onAir();
    await rig.py(`
      measurement = HeartRateService.HeartRateMeasurement(300, True, 12, [0.5, 0.75])
      air.heart = HeartRateService(lambda _: measurement, body_sensor_location=HeartRateService.BodySensorLocation.WRIST)
      P = Characteristic.Properties
      air.text = Characteristic('fff1', P.READ | P.WRITE | P.INDICATE, 'READABLE,WRITEABLE', b'${LONG}')
      secret = Characteristic('fff3', P.READ, 'READABLE,READ_REQUIRES_ENCRYPTION', b'secret')
      air.device.add_services([air.heart, BatteryService(lambda _: 64), Service('${OWN}', [air.text, secret])])
      tell = lambda send, one: one.on('subscription', lambda to, *on: any(on) and asyncio.ensure_future(send(to, one)))
      tell(air.device.notify_subscriber, air.heart.heart_rate_measurement_characteristic)
      tell(air.device.indicate_subscriber, air.text)
      ${more}
      await air.device.start_advertising(auto_restart=True, advertising_interval_min=20, advertising_interval_max=20)`);
    return rig;
  }
  const connect = { type: 'connect', device: 'bumble' };
  const read = (characteristic) => ({ type: 'read', characteristic });

  test('scans, discovers, and decodes what it reads and is sent', async () => {
    const rig = await bumbleServes();
    await rig.central([
      { type: 'scan', count: 1, duration_secs: 30 },
      { type: 'connect', device: 'f0:f1:f2:f3:f4:f5' },
      { type: 'discover' },
      read('Battery Level'),
      read('2a38'),
      { type: 'subscribe', characteristic: 'heart_rate_measurement', count: 1 },
      { type: 'subscribe', characteristic: 'fff1', count: 1 },
    ]);
    expect(rig.engine.failures).toEqual([]);
    expect(rig.printed()).toMatch(/^F0:F1:F2:F3:F4:F5, -50 dBm, Bumble\n/);
    expect(rig.printed()).toMatch(new RegExp(`\n${OWN}\n  #\\d+ fff1: read, write, indicate\n`));
    expect(rig.printed().split('\n').slice(-5)).toEqual([
      'battery_level: percent=64',
      'body_sensor_location: location=2',
      'heart_rate_measurement: bpm=300 has_contact=true energy_kj=12 rr_secs=0.5,0.75',
      `fff1: ${LONG}`,
      '',
    ]);
  });

  test('reads and writes long values on a small MTU', async () => {
    const rig = await bumbleServes('air.device.gatt_server.max_mtu = 23');
    await rig.central([connect, read('fff1'), { type: 'write', characteristic: 'fff1', value: LONG.slice(7, 207) }]);
    expect([rig.engine.failures, rig.printed()]).toEqual([[], `fff1: ${LONG}\n`]);
    expect(await rig.py('return air.text.value')).toBe(hex(LONG.slice(7, 207)));
  });

  test.for([
    ['secure_connections', 'True'],
    ['legacy', 'False'],
  ])('pairs by %s when a read demands it, uses the bond, and pairs anew once that is lost', async ([method, sc]) => {
    const rig = await bumbleServes(`air.pairing(sc=${sc})`);
    const client = await rig.central([connect, read('fff3')], { listen: true });
    const again = async () => {
      for (const step of [connect, { type: 'pair' }, read('fff3')]) await client.send(step);
    };
    // Bumble files the legacy key that it hands out under one role, and looks for it under the other.
    await rig.py('for keys in air.device.keystore.all_keys.values(): keys.ltk_peripheral = keys.ltk_central');
    await again();
    await rig.py('air.device.keystore.all_keys.clear()');
    await again();
    expect([rig.engine.failures, rig.printed()]).toEqual([[], 'fff3: secret\n'.repeat(3)]);
    expect(eventsOf(rig, 'bluetooth_ble_paired')).toEqual([{ method }, { method: 'bond' }, { method }]);
  });

  test.for([
    [[read('fff1')], /no device is connected/],
    [[connect, read('humidity')], /has no "humidity". It has .*battery_level/],
    [[connect, { type: 'subscribe', characteristic: 'fff3' }], /neither notifies nor indicates/],
    [[connect, { type: 'write', characteristic: 'battery_level', value: 'full' }], /must be a number from 0 to 255/],
  ])('fails a step that cannot be done: %j', async ([steps, message]) => {
    const rig = await bumbleServes();
    await rig.central(steps);
    expect(await until(() => rig.engine.failures[0]?.message)).toMatch(message);
  });

  test('fails when the device hangs up before the values that it waits for', async () => {
    const rig = await bumbleServes();
    const waiting = rig.central([connect, { type: 'wait_for_values', count: 3 }]);
    await until(() => eventsOf(rig, 'bluetooth_ble_connected').length > 0);
    await rig.py('await next(iter(air.device.connections.values())).disconnect()');
    const client = await waiting;
    expect(client.failure.message).toMatch(/wait_for_values .* failed: /);
  });

  test('ends when the device hangs up', async () => {
    const rig = await bumbleServes();
    const client = await rig.central([connect], { listen: true });
    await rig.py('await next(iter(air.device.connections.values())).disconnect()');
    await until(() => client.closed);
    expect(rig.engine.failures).toEqual([]);
  });
});
