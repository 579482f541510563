import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { ntpPacket } from '../../../src/protocols/host-config/ntp/packets.ts';
import { toMs } from '../../../src/protocols/host-config/ntp/timestamps.ts';
import { decode } from '../../../src/wire/layout.ts';
import { rule, serve, testEngine } from '../../support/engine.ts';
import { datagrams } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const request = (first = 0x23) =>
  Buffer.concat([Buffer.of(first), Buffer.alloc(39), Buffer.from('fedcba9876543211', 'hex')]);
const ntp = (action, fields) =>
  serve({ protocol: 'ntp', event_handlers: action && [rule('ntp_request', undefined, action)], ...fields });
const ask = async ({ port }) => decode(ntpPacket, await (await datagrams(port)).ask(request()));

test('a slow answer has the time of arrival and the time of sending', async () => {
  const rig = await ntp({ type: 'send_ntp_time_response', offset: '10 minutes fast' }, { faults: [{ delay_ms: 300 }] });
  const before = Date.now();
  const reply = await ask(rig);
  const [received, sent] = [reply.receive, reply.transmit].map((stamp) => Math.round(toMs(stamp)) - 600_000);
  expect([received >= before, sent - received >= 290, sent <= Date.now()]).toEqual([true, true, true]);
  expect(reply.origin).toEqual({ seconds: 0xfedcba98, fraction: 0x76543211 });
});

test("takes NetGet's fields", async () => {
  const fields = {
    leap_indicator: 1,
    stratum: 1,
    poll: 7,
    precision: -20,
    root_delay: 0.5,
    root_dispersion: 0.25,
    reference_id: 'GPS',
  };
  const times = {
    reference_timestamp: 1_000_000_000,
    origin_timestamp: 1,
    receive_timestamp: 'current_time',
    transmit_timestamp: 3_208_988_801,
  };
  const reply = await ask(await ntp({ type: 'send_ntp_time_response', ...fields, ...times }));
  expect(reply).toMatchObject({
    head: { leap: 1, mode: 4 },
    stratum: 1,
    poll: 7,
    precision: -20,
    rootDelay: 0.5,
    rootDispersion: 0.25,
  });
  expect([`${reply.referenceId}`, toMs(reply.reference), toMs(reply.transmit), reply.origin.fraction]).toEqual([
    'GPS\0',
    1e12,
    1e12 + 1000,
    0x76543211,
  ]);
});

test('answers only a whole request of a client', async () => {
  const rig = await ntp();
  const peer = await datagrams(rig.port);
  const others = [0x20, 0x21, 0x22, 0x24, 0x25, 0x26, 0x27, 0x03, 0x2b].map(request);
  const unanswered = [...others, Buffer.from('1700032a00000000', 'hex'), request().subarray(0, 47), Buffer.alloc(0)];
  for (const bytes of unanswered) await peer.send(bytes);
  expect((await peer.ask(request(0x1b)))[0]).toBe(0x1c);
  expect([peer.received.length, rig.server.malformed]).toEqual([1, unanswered.length]);
});

test("the client tells a kiss-o'-death and an unsynchronised server from the time", async () => {
  for (const [action, wanted] of [
    [{ type: 'send_ntp_kiss_of_death', code: 'DENY' }, /^Kiss-o'-death: DENY\n$/],
    [{ type: 'send_ntp_time_response', stratum: 16 }, /not synchronised\n$/],
  ]) {
    const rig = await ntp(action);
    await rig.connect({
      protocol: 'ntp',
      remote_addr: `127.0.0.1:${rig.port}`,
      steps: [{ type: 'query_time' }, { type: 'analyze_response' }],
    });
    expect(rig.printed()).toMatch(wanted);
  }
});

test('the client believes no reply to another request', async () => {
  const mock = createSocket('udp4');
  onTestFinished(() => void mock.close());
  mock.on('message', (_, from) => mock.send(request(0x24).fill(2, 1, 2), from.port, from.address));
  await once(mock.bind(0, '127.0.0.1'), 'listening');
  const rig = testEngine();
  await rig.apply({
    type: 'open_client',
    protocol: 'ntp',
    remote_addr: `127.0.0.1:${mock.address().port}`,
    steps: [{ type: 'query_time' }],
  });
  await until(() => rig.lines.some((line) => line.includes('answers no request of ours')));
  expect(rig.printed()).toBe('');
});

test('an offset with no unit is refused when it is loaded', async () => {
  await expect(ntp({ type: 'send_ntp_time_response', offset: '10' })).rejects.toThrow('offset: must have a unit');
  await expect(ntp(undefined, { startup_params: { offset: 'soon' } })).rejects.toThrow('offset: must have a unit');
});
