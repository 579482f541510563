import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readMessage, writeMessage } from '../../../src/protocols/observability/syslog/messages.ts';
import { rule, serve } from '../../support/engine.ts';
import { scratch } from '../../support/scratch.ts';
import { datagrams, dial, freePort } from '../../support/sockets.ts';
import { until } from '../../support/waiting.ts';

const always = (...actions) => [rule('syslog_message', undefined, ...actions)];

test.for([
  [
    '<34>Oct  1 22:14:15 host su[7]: it failed',
    { priority: 34, timestamp: 'Oct  1 22:14:15', hostname: 'host', appname: 'su', procid: '7', message: 'it failed' },
  ],
  ['<34>Oct 11 22:14:15 su: no host', { hostname: undefined, appname: 'su', message: 'no host' }],
  ['<0>see http://a.test', { priority: 0, appname: undefined, message: 'see http://a.test' }],
  ['<192>out of range', { priority: 13, message: '<192>out of range' }],
  ['<1>1 - - - - - -', { format: 'rfc5424', hostname: undefined, message: '' }],
  ['<1>1 - h a p m - \ufeffone\ntwo', { msgid: 'm', message: 'one\ntwo' }],
  [
    '<1>1 - - - - - [a ip="1" ip="2"][b] [c] d',
    { structured_data: { a: { ip: ['1', '2'] }, b: {} }, message: '[c] d' },
  ],
  ['<1>1 - - - - - [a x="open] d', { structured_data: undefined, message: '[a x="open] d' }],
])('reads %j', ([text, wanted]) => {
  expect(readMessage(text)).toMatchObject(wanted);
});

test('any text survives as a message and as structured data', () => {
  const text = fc.string({ unit: fc.constantFrom(...'a "\\][=\né') });
  const survives = fc.property(text, text, (message, value) => {
    const given = { priority: 5, format: 'rfc5424', message, structured_data: { a: { value } } };
    expect(readMessage(writeMessage(given, new Date()))).toMatchObject(given);
  });
  fc.assert(survives, { seed: 1 });
});

test('one stream may mix framings, and its last line needs no end', async () => {
  const rig = await serve({ protocol: 'syslog' });
  const peer = await dial(rig.port);
  peer.socket.end('<1>a\r\n\n6 <1>b\nc<1>d\x002024 was a year\n<1>e');
  await peer.ended();
  expect(rig.journal.map(({ data }) => data.message)).toEqual(['a', 'b\nc', 'd', '2024 was a year', 'e']);
});

test.for(['65536 <1>a', 'a'.repeat(65_536)].map((text) => [text.slice(0, 9), text]))(
  'hangs up on an oversize message: %s',
  async ([, text]) => {
    const rig = await serve({ protocol: 'syslog' });
    const peer = await dial(rig.port);
    peer.socket.write(text);
    await peer.ended();
    expect(rig.journal.map(({ decision }) => decision)).toEqual(['over_limit']);
  },
);

test('stores a message as one line', async () => {
  const root = scratch();
  const rig = await serve(
    {
      protocol: 'syslog',
      event_handlers: [rule('syslog_message', { severity: 'ERR' }, { type: 'store_syslog_message' })],
    },
    { root },
  );
  const peer = await datagrams(rig.port);
  for (const text of ['<14>passed over', '<11>one\ntwo']) await peer.send(text);
  await until(() => rig.journal.length === 2);
  await rig.engine.close();
  expect(readFileSync(join(root, readdirSync(root)[0]), 'utf8')).toMatch(/^[^\n]*<11>one\\ntwo\n$/);
});

test('forwards only to allow_targets', async () => {
  const [allowed, other] = [await datagrams(0), await datagrams(0)];
  const forward = (target) => always({ type: 'forward_syslog', target, message: 'from {{event.source_ip}}' });
  const allow_targets = [`127.0.0.1:${allowed.port}`];
  await expect(
    serve({
      protocol: 'syslog',
      allow_targets,
      event_handlers: always({ type: 'forward_syslog', target: `127.0.0.1:${other.port}` }),
    }),
  ).rejects.toThrow('is not in allow_targets');
  const rig = await serve({ protocol: 'syslog', allow_targets, event_handlers: forward('{{event.message}}') });
  const peer = await datagrams(rig.port);
  for (const { port } of [other, peer, allowed]) await peer.send(`<11>127.0.0.1:${port}`);
  await until(() => allowed.received.length > 0);
  expect([allowed.received.map(String), [...other.received, ...peer.received], rig.journal[0].decision]).toEqual([
    ['<11>from 127.0.0.1'],
    [],
    'bad_action',
  ]);
});

test('a collector that is down costs a warning, and is reached once it is up', async () => {
  const port = await freePort();
  const event_handlers = always({ type: 'forward_syslog', target: `tcp://127.0.0.1:${port}` });
  const rig = await serve({ protocol: 'syslog', allow_targets: ['127.0.0.1'], event_handlers });
  const peer = await datagrams(rig.port);
  await peer.send('lost');
  await until(() => rig.lines.some((line) => line.includes('could not forward')));
  const collector = await serve({ protocol: 'syslog', port });
  await peer.send('kept');
  await until(() => collector.journal.length > 0);
  expect(collector.journal[0].data.raw_message).toBe('<13>kept');
});
