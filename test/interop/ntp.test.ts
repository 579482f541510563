import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rule, testEngine } from '../support/engine.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { dissect, FAR, lab, NEAR } from './lab.ts';
import { eventsOf, PYTHON } from './peers.ts';

const always = (action) => [rule('ntp_request', undefined, action)];
/** -Q and -x each keep it from setting the clock. */
const measure = (port, seconds) => [
  '-Q',
  '-x',
  '-u',
  'root',
  '-t',
  `${seconds}`,
  `server ${NEAR.ip} port ${port} iburst maxsamples 1`,
];

test('chronyd, ntplib and rdate find the clock as wrong as it was told to be', async () => {
  const { far } = await lab();
  const capture = scratch();
  const rig = testEngine({ capture });
  const server = { protocol: 'ntp', host: NEAR.ip, port: 123 };
  const { id } = await rig.serve(server);
  for (const [event_handlers, wanted] of [
    [[], 0],
    [always({ type: 'send_ntp_time_response', offset: 'ten minutes fast', stratum: 1, reference_id: 'GPS' }), 600],
    [always({ type: 'send_ntp_time_response', offset: '20 years ahead' }), 20 * 365 * 86_400],
    [always({ type: 'send_ntp_time_response', offset_secs: -90 }), -90],
  ]) {
    await rig.apply({ type: 'update_server', server_id: id, event_handlers });
    const { stderr } = await far.run('/usr/sbin/chronyd', measure(123, 40));
    expect(Math.abs(Number(/wrong by (\S+) seconds \(ignored\)/.exec(stderr)?.[1]) - wanted), stderr).toBeLessThan(5);
  }
  const script = `
import ntplib
for version in (2, 3, 4):
    reply = ntplib.NTPClient().request('${NEAR.ip}', version=version, timeout=20)
    print(reply.version, reply.stratum, reply.leap, abs(reply.offset + 90) < 5)`;
  expect(await far.output(PYTHON, ['-c', script])).toBe('2 2 0 True\n3 2 0 True\n4 2 0 True\n');
  const adjust = /adjust local clock by (\S+)/.exec(await far.output('/usr/sbin/rdate', ['-pnv', NEAR.ip]))?.[1];
  expect(Math.abs(Number(adjust) + 90)).toBeLessThan(5);

  await rig.apply({
    type: 'update_server',
    server_id: id,
    event_handlers: always({ type: 'send_ntp_kiss_of_death', code: 'RATE' }),
  });
  const refused = far.start('/usr/sbin/chronyd', measure(123, 40));
  await until(() => refused.stderr().includes('Received KoD RATE'));
  await rig.engine.close();
  expect(new Set((await dissect(capture, `ntp && ip.src == ${NEAR.ip}`, 'ntp.stratum')).flat())).toEqual(
    new Set(['0', '1', '2']),
  );
});

test('the client reads chronyd', async () => {
  const { far } = await lab();
  const config = join(scratch({ 'chrony.conf': 'local stratum 7\nallow all\ncmdport 0\n' }), 'chrony.conf');
  await far.daemon('chronyd', ['-x', '-d', '-u', 'root', '-f', config], async () =>
    (await far.output('ss', ['-Hlnu'])).includes(':123 '),
  );
  const capture = scratch();
  const rig = testEngine({ capture });
  await rig.connect({ protocol: 'ntp', remote_addr: FAR.ip, startup_params: { reply_timeout_secs: 20 } });
  const [reply] = eventsOf(rig, 'ntp_response_received');
  expect(reply).toMatchObject({ stratum: 7, leap_indicator: 0, reference_id: '127.127.1.1' });
  expect(Math.abs(reply.offset_secs)).toBeLessThanOrEqual(reply.delay_secs / 2 + 0.05);
  expect(rig.printed()).toMatch(/Z offset [+-]\d+\.\d{3} s, delay \d+\.\d{3} s, stratum 7\n$/);
  await rig.engine.close();
  await dissect(capture, 'ntp.flags.mode == 3');
});
